//! Networks, learners and evaluation for bitgym's environments.
