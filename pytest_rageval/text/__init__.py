"""Working with English and Chinese text, with no model."""
