//! The levels and pools that ship with bitgym.
