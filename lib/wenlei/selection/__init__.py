"""The patent's feature selection: contingency counts, term scores and the hybrid merge."""
