//! Lava, bitgym's puzzle of spreading fluids: rules, level files, generator and solver.
