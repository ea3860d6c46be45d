"""Every fit, for the estimators and the command line alike."""
