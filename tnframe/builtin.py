"""The built-in parts, offered through the same hooks as any plugin's."""

from tnframe import decompositions, features, learners, likelihoods, solvers, uncertainty
from tnframe.hookspecs import hookimpl


@hookimpl
def tnframe_decompositions() -> dict[str, type]:
    return {"cp": decompositions.CP, "tt": decompositions.TT, "sum": decompositions.Sum}


@hookimpl
def tnframe_features() -> dict[str, type]:
    return {
        "cosine": features.Cosine,
        "power": features.Power,
        "quantized_power": features.QuantizedPower,
        "h1": features.H1,
        "legendre": features.Legendre,
        "rbf": features.RBF,
        "bspline": features.BSpline,
        "periodic": features.Periodic,
        "categorical": features.Categorical,
    }


@hookimpl
def tnframe_likelihoods() -> dict[str, type]:
    return {
        "gaussian": likelihoods.Gaussian,
        "heteroscedastic": likelihoods.Heteroscedastic,
        "student_t": likelihoods.StudentT,
        "probit": likelihoods.Probit,
        "softmax": likelihoods.Softmax,
        "warped_t": likelihoods.WarpedStudentT,
        "poisson": likelihoods.Poisson,
        "negative_binomial": likelihoods.NegativeBinomial,
        "gamma": likelihoods.Gamma,
        "lognormal": likelihoods.LogNormal,
        "hurdle": likelihoods.Hurdle,
        "censored": likelihoods.CensoredLogNormal,
        "ordinal": likelihoods.Ordinal,
    }


@hookimpl
def tnframe_solvers() -> dict[str, type]:
    return {
        "gibbs": solvers.Gibbs,
        "als": solvers.ALS,
        "bayesian_als": solvers.BayesianALS,
        "gauss_newton": solvers.GaussNewton,
        "adam": solvers.Adam,
        "dmrg": solvers.DMRG,
        "variational": solvers.Variational,
    }


@hookimpl
def tnframe_uncertainty() -> dict[str, type]:
    return {
        "samples": uncertainty.Samples,
        "delta": uncertainty.Delta,
        "single_core": uncertainty.SingleCore,
        "unscented": uncertainty.Unscented,
        "laplace": uncertainty.Laplace,
        "conformal": uncertainty.Conformal,
    }


@hookimpl
def tnframe_learners() -> dict[str, type]:
    return {
        # Auto tries them in this order.
        "sparse": learners.SparseSampler,
        "matern_gp": learners.MaternGP,
        "network": learners.SingleNetwork,
        "boosted": learners.Boosted,
        "kernel_gp": learners.KernelGP,
    }
