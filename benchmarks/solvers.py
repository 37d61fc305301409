"""The solvers that learn their ranks or regularization: on planted networks, and on tables."""

import numpy as np
from studies import run
from tables import Split, splits

from tnframe import TensorRegressor, metrics
from tnframe.decompositions import CP, TT, Decomposition, Network
from tnframe.features import H1, Legendre, Power
from tnframe.solvers import ALS, DMRG, GaussNewton

COLUMNS, SIZE, ROWS, NOISE = 5, 4, 3000, 0.1


def planted_rows(
    part: Decomposition, bonds: list[tuple[int, ...]], seed: int
) -> tuple[np.ndarray, ...]:
    """Rows of a network of normal cores on orthonormal cubics, of deviation 1, plus noise."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, size=(ROWS, COLUMNS))
    norms = np.sqrt(2 * np.arange(SIZE) + 1)
    bases = [(np.polynomial.legendre.legvander(x, SIZE - 1) * norms).T for x in X.T]
    cores = [rng.normal(size=(SIZE, *each)) for each in bonds[:-1]]
    f = Network(part, (*cores, np.ones((1, *bonds[-1])))).predict(bases)
    return X, f / f.std() + NOISE * rng.normal(size=ROWS)


def ranks(model: TensorRegressor) -> tuple[int, ...]:
    """The bonds between the columns' cores."""
    return tuple(core.shape[-1] for core in model.network_.cores[:-2])


def planted(options):
    train = [(1, 2), (2, 4), (4, 3), (3, 2), (2, 1), (1, 1)]
    cases = [("dmrg", TT(start), train) for start in (2, 6)]
    cases += [("variational", CP(10), [(rank,)] * (COLUMNS + 1)) for rank in (2, 4)]
    for solver, part, bonds in cases:
        true, found = tuple(each[-1] for each in bonds[:-2]), 0
        for seed in range(10):
            model = TensorRegressor(part, Legendre(SIZE), solver=solver, uncertainty=None)
            model.set_params(n_jobs=1, random_state=seed).fit(*planted_rows(part, bonds, seed))
            found += ranks(model) == true
        truth = true[0] if isinstance(part, CP) else ", ".join(map(str, true))
        yield truth, f"`{solver}`, from `{part}`", {"recovered": found}


def _on_table(model: TensorRegressor, folds: list[Split]) -> dict:
    """The test RMSE over the target's deviation, and the range of the ranks."""
    errors, found = [], []
    for split in folds:
        model.set_params(uncertainty=None, n_jobs=1, random_state=0).fit(split.X, split.y)
        errors.append(
            np.sqrt(np.mean((model.predict(split.X_test) - split.y_test) ** 2)) / split.y.std()
        )
        found += ranks(model)
    return {"RMSE": np.mean(errors), "ranks": f"{min(found)} to {max(found)}"}


def tables(options):
    for name in ("airfoil", "concrete"):
        model = TensorRegressor(solver="variational")
        yield name, "`variational`", _on_table(model, splits(options.data, name))
    for method, rank, solver in ("`dmrg`", None, DMRG), ("`als`, `TT(12)`", 12, ALS):
        model = TensorRegressor(TT(rank), H1(4), solver=solver(sweeps=20))
        yield "kin40k", method, _on_table(model, splits(options.data, "kin40k"))


def regularization(options):
    """A sum of two products of quadratics: the RMSE against it, and the share of it covered."""
    solvers = {"`als`": ALS(), "`gauss_newton`": GaussNewton()}
    solvers |= {"`als`, λ = 10⁻⁴": ALS(1e-4), "`als`, λ = 10⁻¹⁰": ALS(1e-10)}
    for noise, method in options.pairs(("0.01", "0.1", "0.5"), solvers):
        errors, covered = [], []
        for seed in range(20):
            rng = np.random.default_rng(seed)
            X = rng.uniform(-1, 1, size=(3000, 3))
            f = (X.T[:, :, None] ** np.arange(3) @ rng.normal(size=(3, 3, 2))).prod(0).sum(1)
            f /= f.std()
            y = rng.normal(f, float(noise))
            model = TensorRegressor(CP(4), Power(3), solver=solvers[method], uncertainty="delta")
            model.set_params(n_jobs=1, random_state=seed).fit(X[:2000], y[:2000])
            errors.append(np.sqrt(np.mean((model.predict(X[2000:]) - f[2000:]) ** 2)))
            covered.append(metrics.cicp(f[2000:], model.predict_interval(X[2000:], noise=False)))
        yield noise, method, {"RMSE": np.mean(errors), "coverage": np.mean(covered)}


if __name__ == "__main__":
    run(planted, tables, regularization)
