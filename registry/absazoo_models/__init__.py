"""The built-in models, one file per paper. They load as any plugin does."""
