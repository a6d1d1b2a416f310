"""Grid arithmetic that models and programs share: views, objects, patterns and sizes. Nothing here imports torch."""
