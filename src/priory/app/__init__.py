"""What priory offers over HTTP."""
