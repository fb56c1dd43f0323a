"""The regressors that predict quantiles and intervals."""

from typing import Any, Self

from fasttree._types import Floats, Rows
from fasttree.models.base import NO_CONTEXT, Prepared, Regressor
from fasttree.models.calibration import Calibration, Estimates, interval_levels, quantile_levels
from fasttree.models.protocol import FitContext
from fasttree.models.tied_errors import covering_ties
from fasttree.tree.tables import OpenTable


class QuantileRegressor(Regressor):
    """A subclass gives `_estimates` and `_setting_to_hold_out`, and learns `_calibration`."""

    _calibration: Calibration | None = None

    def predict_quantiles(self, X: Any, quantiles: Any) -> Floats:
        """Predicts, for each row, the values that its target stays below with given chances.

        They are calibrated on rows that were not trained on. So a tree needs `prune` or
        `shrinkage="cv"`, and a forest `bootstrap`.

        Parameters
        ----------
        X : table
            The rows, as for `predict`, but in memory.
        quantiles : array-like of shape (n_quantiles,)
            The chances, above 0 and below 1, in any order. With n held-out rows, one nearer to 0 or
            1 than 1 / (n + 1) is refused.

        Returns
        -------
        ndarray of shape (n_rows, n_quantiles)
            A higher chance never gives a lower value.

        Examples
        --------
        >>> import fasttree as ft
        >>> X, y = {"size": ["small", "large"] * 100}, [1, 10, 2, 20, 2, 20, 3, 30] * 25
        >>> model = ft.DecisionTreeRegressor(prune="auto").fit(X, y)
        >>> model.predict_quantiles({"size": ["large"]}, [0.1, 0.5, 0.9]).round(-1).tolist()
        [[10.0, 20.0, 30.0]]
        """
        return self._quantiles(X, quantile_levels(quantiles))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Predicts a range for each row's target, wider where the target scatters more.

        Its ends are two of `predict_quantiles`, so it misses equally often on each side.

        Parameters
        ----------
        X : table
            The rows, as for `predict`, but in memory.
        coverage : float, default=0.9
            The share of new rows whose target should lie in their range, ends included.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The low end and the high end.

        Examples
        --------
        >>> import fasttree as ft
        >>> X, y = {"size": ["small", "large"] * 100}, [1, 10, 2, 20, 2, 20, 3, 30] * 25
        >>> model = ft.DecisionTreeRegressor(prune="auto").fit(X, y)
        >>> model.predict_interval({"size": ["large"]}, coverage=0.8).round(-1).tolist()
        [[10.0, 30.0]]
        """
        return self._quantiles(X, interval_levels(coverage))

    def fit_rows(
        self, prepared: Prepared, rows: Rows | None = None, context: FitContext = NO_CONTEXT
    ) -> Self:
        """Ties are covered last, by the fitted model. It is a twin, so that Ctrl-C undoes all."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        super(QuantileRegressor, twin).fit_rows(prepared, rows, context)
        if twin._calibration and twin._calibration is not self._calibration:  # not a kept one
            target = prepared.target
            rows = target.all_rows() if rows is None else rows

            def estimates(some: Rows) -> Estimates:
                return twin._estimates(*prepared.table.at_hand(some), context.n_threads)

            twin._calibration = covering_ties(twin._calibration, target, rows, estimates)
        self.__dict__ = vars(twin)
        return self

    def predict_interval_rows(
        self, prepared: Prepared, rows: Rows, coverage: float, n_threads: int | None = None
    ) -> Floats:
        """`predict_interval` of some of the prepared rows."""
        levels = interval_levels(coverage)
        calibration = self.calibration_for(levels)
        return calibration.quantiles(self._estimates(prepared.table, rows, n_threads), levels)

    def calibration_for(self, levels: Floats) -> Calibration:
        """Raises ValueError unless the fitted model can predict these quantiles."""
        self._check_fitted()
        if self._calibration is None:
            self.check_holds_out()
            raise ValueError(
                "this model has no errors on held-out rows, which intervals need: it is a subtree, "
                "it had too few rows or groups, warm_start added trees to a loaded forest or with "
                "other rows or limits, or an earlier release saved it; fit it again from the start"
            )
        self._calibration.check_supports(levels)
        return self._calibration

    @property
    def holds_out_rows(self) -> bool:
        """Whether, by its arguments, a fit has rows to calibrate on."""
        return self._setting_to_hold_out() is None

    def check_holds_out(self) -> None:
        """Raises ValueError, which says what to set, unless it `holds_out_rows`."""
        if setting := self._setting_to_hold_out():
            raise ValueError(
                f"intervals are calibrated on held-out rows, and this {self.kind} holds out none; "
                f"fit it with {setting}"
            )

    def _quantiles(self, X: Any, levels: Floats) -> Floats:
        calibration = self.calibration_for(levels)

        def answer(table: OpenTable) -> Floats:
            return calibration.quantiles(self._estimates(table), levels)

        return self._for_each_row(X, "predict_quantiles", answer, levels)

    def _estimates(
        self, table: OpenTable, rows: Rows | None = None, n_threads: int | None = None
    ) -> Estimates:
        raise NotImplementedError

    def _setting_to_hold_out(self) -> str | None:
        """What the user must set; None if the arguments hold out rows already."""
        raise NotImplementedError
