def check_stored_spelling(x):
    return x
