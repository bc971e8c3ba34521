"""Public datasets and phantoms, each turned into the same manifest."""
