"""TD(λ) with features and a linear model or a network: prediction, and the actor and critic."""
