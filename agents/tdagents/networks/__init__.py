"""Feed-forward networks: one forward pass, one gradient and one TD(λ) rule for every learner."""
