//! Recording, verifying and rendering bitgym episodes.
