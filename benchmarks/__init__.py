"""fundusflow beside its peers. `make bench` runs this; docs/speed.md has the figures."""
