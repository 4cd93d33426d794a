"""Learning from examples: the perceptron, logistic regression and the multilayer network."""
