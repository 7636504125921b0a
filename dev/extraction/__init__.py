"""The sentences on which the classifier of extraction is fitted, and the script that fits it."""
