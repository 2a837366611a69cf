"""DataFrame transforms: counting, term scores, selection and iteration."""
