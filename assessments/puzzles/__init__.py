"""An unlimited supply of matrix puzzles: grammar, drawing, solver and leak measures. No Django."""
