"""What the commands and the estimators share: train, evaluate, audit, suggest."""
