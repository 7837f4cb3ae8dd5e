"""The OpInfo entries that need not compile. They may be refused or untraced, but never wrong."""

import re

# Patterns of whole names, which a colon may limit to some types.
EXCLUDED = {
    "factorisations": r"""
        cholesky_.* geqrf logdet lu lu_solve lu_unpack matrix_exp norm.nuc ormqr pca_lowrank
        pinverse svd svd_lowrank triangular_solve
        linalg.(cholesky.*|cond|det|eig.*|householder_product|inv.*|ldl_.*|lstsq.*|lu.*|pinv.*)
        linalg.(matrix_(norm|power|rank.*|sqrth)|norm.*|polar|qr|slogdet|solve.*|svd.*|tensor.*)
    """,
    "sparse tensors": r"sparse\..* to_sparse",
    "what Dynamo cannot trace": """
        allclose corrcoef cov equal masked_select resize_ resize_as_
        nn.functional.(ctc_loss|gaussian_nll_loss|one_hot)
    """,
    "functions that iterate as long as the data needs, or need fitted tables": """
        gcd lcm igammac? special.(zeta|airy_ai|bessel_.*|.*bessel_k.)
    """,
    "random ops that have no rule": "cauchy geometric log_normal multinomial nn.functional.rrelu",
    "complex numbers, which only some ops take": ".*:c64",
    "others that have no rule": """
        _segment_reduce.* hash_tensor hist.* (new_)?empty_strided
        nn.functional.(fractional_max_pool.d|interpolate.inter-area|linear_cross_entropy.chunked.*)
    """,
}


def is_excluded(name, type_name):
    for pattern in " ".join(EXCLUDED.values()).split():
        names, _, types = pattern.partition(":")
        if re.fullmatch(names, name) and (not types or type_name in types.split(",")):
            return True
    return False
