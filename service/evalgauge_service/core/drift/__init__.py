"""How far predictions and labels have moved from a reference."""
