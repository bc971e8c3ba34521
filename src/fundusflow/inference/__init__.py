"""Every method behind one interface, and the model files that hold them."""
