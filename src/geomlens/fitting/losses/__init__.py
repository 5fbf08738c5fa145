"""What fits minimize. Each loss is a function of distances, and knows no geometry."""
