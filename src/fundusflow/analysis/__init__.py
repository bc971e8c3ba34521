"""`analyze`: from anyone's photographs to masks and measurements."""
