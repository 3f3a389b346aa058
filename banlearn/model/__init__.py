"""The fitted model, and what it answers: probabilities, explanations, effects and questions."""
