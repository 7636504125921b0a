"""The sentences of the gate's classifier, and the script that fits it."""
