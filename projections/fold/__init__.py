"""The fold: admission, state, and how a record changes it. It reads no clock, model or text."""
