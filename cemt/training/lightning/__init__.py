"""Setting up Lightning for one fit: its data module, callbacks, logger, devices and Trainer."""
