"""The parts that models share: torch modules, training stages and fold-in."""
