"""scikit-learn's face on the learners and the Model."""
