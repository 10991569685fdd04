"""Using a trained model: where it runs, how it is saved, and its answers."""
