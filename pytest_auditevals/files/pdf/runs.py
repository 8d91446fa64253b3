"""Letters gathered into pieces. Distances are in font sizes unless they say otherwise."""

import re
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pytest_auditevals.files.marks import lowered, raised
from pytest_auditevals.files.pdf.fonts import is_of_signs
from pytest_auditevals.files.pdf.geometry import Box, Piece, Turned
from pytest_auditevals.files.pdf.letters import Letters, runs_leftwards
from pytest_auditevals.files.pdf.lines import could_be_script

_TIGHT, _WORD_GAP, _CELL_PADDING, _WIDE_GAP = 0.1, 0.2, 0.32, 0.65
_SKEWED, _TURNED = 0.2, 5  # degrees
_BELOW_THE_LINE = re.compile(r"[/⁄](\d|$)")  # of a fraction
_SPACED_OUT = re.compile(b"\1{3,}")


def pieces_of(letters: Letters, rules: list[Box], struck: list[Box]) -> list[Piece]:
    """`rules` part cells and strike words out, and all within `struck` is struck out."""
    if not len(letters.index):
        return []
    pieces = _with_scripts(_Runs(letters, rules).pieces(struck))
    return pieces + _underscores(pieces, rules)


def _dashes(rules: list[Box]) -> list[Box]:
    found = [rule for rule in rules if rule.height < 1 and rule.width < 8]
    if len(found) > 300 or len(rules) > 3000:  # They are dotted lines, or a drawing.
        return []
    return [dash for dash in found if not any(rule.height > 1 and rule.meets(dash, 1) for rule in rules)]


def _underscores(pieces: list[Piece], rules: list[Box]) -> list[Piece]:
    """TeX draws one as a short rule, in a gap between letters."""
    found = []
    for rule in _dashes(rules):
        level = [p for p in pieces if -0.1 < (rule.top - p.baseline) / p.size < 0.2 and not p.turned]
        beside = [p for p in level if -0.1 < max(rule.left - p.right, p.left - rule.right) < 0.15 * p.size]
        if beside and not any(p.left < rule.centre[0] < p.right for p in level):
            found.append(Piece("_", rule.left, rule.right, beside[0].baseline, beside[0].size, spaced=False))
            for piece in beside:
                piece.spaced &= piece.left < rule.left
    return found


class _Runs:
    def __init__(self, letters: Letters, rules: list[Box]) -> None:
        self._letters, self._rules, self._code, self._index = letters, rules, letters.code, letters.index
        self._angles = np.zeros(len(self._index))
        self._left, self._top, self._right, self._bottom = letters.edges
        self._trim_tall()
        self._starts = self._find_starts()
        self._sizes, angles = self._types(self._index[self._starts])
        self._baselines = letters.origins(self._index[self._starts])[1]
        if (np.abs(angles) > _SKEWED).any():
            self._straighten()

    def _types(self, index: NDArray[np.intp]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The size of each of these letters, and its angle to the page's text."""
        sizes, angles = self._letters.types(index)
        return sizes, (angles - 90 * self._letters.turns + 180) % 360 - 180

    def _trim_tall(self) -> None:
        """A font with large brackets, such as Cambria, gives every letter a box several lines high."""
        width, height = self._right - self._left, self._bottom - self._top
        if (is_slim := (height > 8 * width) & (width > 1)).any():
            tall = np.flatnonzero(height >= 0.9 * height[is_slim].min())
            sizes, angles = self._types(self._index[tall])
            is_over = (height[tall] > 2.5 * sizes) & (width[tall] < 1.5 * sizes) & (np.abs(angles) < _SKEWED)
            tall, sizes = tall[is_over], sizes[is_over]
            baselines = self._letters.origins(self._index[tall])[1]
            self._top[tall], self._bottom[tall] = baselines - 0.9 * sizes, baselines + 0.2 * sizes

    def _straighten(self) -> None:
        """Turns each stretch of letters at an angle about its first, so that it reads like any other text."""
        sizes, angles = self._types(self._index)
        x, y = self._letters.origins(self._index)
        is_first = np.r_[True, np.abs((np.diff(angles) + 180) % 360 - 180) > _SKEWED]
        first = np.flatnonzero(is_first)[np.cumsum(is_first) - 1]
        cos, sin = np.cos(np.radians(angles)), np.sin(np.radians(angles))
        left = x[first] + (x - x[first]) * cos - (y - y[first]) * sin
        baseline = y[first] + (x - x[first]) * sin + (y - y[first]) * cos
        # The box is around the turned letter, so it has the same centre.
        width = (self._left + self._right - 2 * x) * cos - (self._top + self._bottom - 2 * y) * sin
        sizes = np.where(sizes < 0.25 * np.abs(width), 2 * np.abs(width), sizes)
        straight = (left, baseline - 0.9 * sizes, left + np.maximum(width, 0), baseline + 0.2 * sizes)
        is_angled = np.abs(angles) > _SKEWED
        self._left, self._top, self._right, self._bottom = np.where(is_angled, straight, self._letters.edges)
        self._angles = np.where(np.abs(angles) > _TURNED, angles[first], 0)
        self._stretches = first
        self._starts = np.union1d(self._find_starts(), first)
        self._sizes, self._baselines = sizes[self._starts], np.where(is_angled, baseline, y)[self._starts]

    def _find_starts(self) -> NDArray[np.intp]:
        left, right, drop = self._left, self._right, np.abs(self._bottom[1:] - self._bottom[:-1])
        heights = np.maximum(self._bottom - self._top, 1)
        # A full stop's box may be no bigger than its ink.
        self._height = height = np.maximum(heights[1:], heights[:-1])
        # Either way, since some scripts run from right to left.
        self._gaps = np.maximum(left[1:] - right[:-1], left[:-1] - right[1:]) / height
        # An accent or a tail moves one edge of a letter's box. Another font or line moves both.
        moved = (np.minimum(drop, np.abs(self._top[1:] - self._top[:-1])) > 0.005 * height) | (
            drop > 0.15 * height
        )
        leftwards = runs_leftwards(self._code)
        back = (right[1:] <= left[:-1] + 0.05 * height) & ~leftwards[1:] & ~leftwards[:-1]
        breaks = moved | back | (self._gaps > _WIDE_GAP)
        breaks |= np.diff(self._code == ord("_"))  # Something may be written on such a line.
        for rule in _dashes(self._rules):
            breaks |= (
                (right[:-1] < rule.left + 0.1)
                & (rule.right - 0.1 < left[1:])
                & (self._top[1:] < rule.top)
                & (rule.top < self._bottom[1:])
            )
        if leftwards.any():  # Files hold such words in either order, so each is placed by where it stands.
            breaks |= (
                self._letters.after_space[1:] | (self._gaps > _TIGHT) | (leftwards[1:] != leftwards[:-1])
            )
        if down := [rule for rule in self._rules if rule.height > rule.width]:
            x0, y0, x1, y1 = np.array(down).T
            passed = np.searchsorted(np.sort(x0), left + 0.5)
            for i in np.flatnonzero((np.diff(passed) != 0) & ~breaks & (self._angles[1:] == 0)).tolist():
                y = (self._top[i] + self._bottom[i]) / 2
                if ((left[i] <= x1) & (x0 <= left[i + 1] + 0.5) & (y0 <= y) & (y <= y1)).any():
                    # Text that overflows its cell crosses the rule, but was drawn in one go.
                    one, other = self._letters.ask("GetTextObject", self._index[i : i + 2])
                    breaks[i] = self._gaps[i] > _CELL_PADDING or one != other
        return np.flatnonzero(np.concatenate([[True], breaks]))

    def _spaces(self) -> NDArray[np.bool_]:
        """Whether each letter has a space before it. The file's own count, and PDFium adds some by guess."""
        letters, gaps, code = self._letters, self._gaps, self._code
        spaces: NDArray[np.bool_] = letters.after_space.copy()
        given, is_small, is_capital = (
            letters.after_space[1:],
            (code >= 97) & (code <= 122),
            (code >= 65) & (code <= 90),
        )
        is_letter = is_small | is_capital | (code >= 0xC0) & (code < 0x530)
        spaces[1:] |= gaps > _WORD_GAP
        # In a tight line, a gap stands out from those in its words. Among typed spaces, it takes more.
        narrow = np.flatnonzero((gaps[1:-1] > _TIGHT) & ~spaces[2:-1]) + 1
        if len(narrow := narrow[(gaps[narrow - 1] < 0.03) & (gaps[narrow + 1] < 0.03)]):
            sample = self._index[letters.after_space][:: given.sum() // 20 + 1]
            are_guessed = sum(letters.ask("IsGenerated", sample - 1)) >= 0.8 * len(sample)
            ones, others = (letters.ask("GetTextObject", self._index[i]) for i in (narrow, narrow + 1))
            is_anew = np.not_equal(ones, others) & is_letter[narrow] & is_letter[narrow + 1]
            follows = is_capital[narrow + 1] | (is_small[narrow + 1] & are_guessed)
            spaces[narrow + 1] = is_anew | (is_small[narrow] & follows)
        # A space may be tucked under a ligature or a decimal point. A slanted letter hangs over a real one.
        if len(tight := np.flatnonzero(given & (gaps > -0.04) & (gaps < 0.15))):
            index, height, gap = self._index[tight + 1], self._height[tight], gaps[tight]
            start, end = letters.origins(index - 1)[0], letters.origins(index)[0]
            is_ligature = (self._left[tight] == self._left[tight - 1]) | (code[tight] >= 0xFB00)
            is_under = self._right[tight] - start > np.where(is_ligature, _TIGHT, 0.4) * height
            is_under |= np.abs(start - self._left[tight]) < 0.01
            is_real = (end - start > _TIGHT * height) & ~is_under
            is_kerned = is_capital[tight] & (gap < 0.11) & (start == end)  # A guessed space has no width.
            is_gap = (gap > 0.02) & (np.abs(start - self._left[tight]) > 0.01) & ~is_kerned
            is_lone_f = (code[tight] == ord("f")) & (code[tight - 1] != ord("f"))
            is_apart = np.abs(self._bottom[tight + 1] - self._bottom[tight]) > 0.02 * height
            spaces[tight + 1] = is_real | is_lone_f | is_apart | is_gap
        self._close_up(spaces, is_letter)
        return spaces

    def _gaps_filled(self) -> list[int]:
        """Where a run must be cut, since something that was drawn later stands in one of its gaps."""
        starts, ends = self._starts, np.append(self._starts[1:], len(self._code))
        lefts, rights, cuts = self._left[starts], self._right[ends - 1], []
        short = np.flatnonzero(ends - starts < 4)[: 20_000 // len(starts), None]
        is_level = np.abs(self._baselines - self._baselines[short]) < 0.6 * self._sizes
        for i, host in np.argwhere(is_level & (lefts < lefts[short]) & (rights[short] < rights)).tolist():
            cut = starts[host] + np.searchsorted(
                self._left[starts[host] : ends[host]], lefts[short[i, 0]] + 0.5
            )
            if cut < ends[host] and self._gaps[cut - 1] > _WORD_GAP:
                cuts.append(int(cut))
        return cuts

    def _close_up(self, spaces: NDArray[np.bool_], is_letter: NDArray[np.bool_]) -> None:
        """A H E A D I N G that is spaced out, with no spaces typed, has wider gaps between its words."""
        is_wide = spaces[1:] | (self._gaps > 0.08)
        between = is_wide & is_letter[1:] & is_letter[:-1] & (self._gaps < 0.45)
        is_apart = is_wide | ~is_letter[1:] | ~is_letter[:-1]
        for found in _SPACED_OUT.finditer(between.tobytes()):
            first, last = found.span()
            if (first and not is_apart[first - 1]) or (last < len(between) and not is_apart[last]):
                continue  # It starts or ends in a word, as "il y a de" does.
            after = np.arange(first, last) + 1
            is_guessed = np.array(self._letters.ask("IsGenerated", self._index[after] - 1), bool)
            is_typed, gaps = self._letters.after_space[after] & ~is_guessed, self._gaps[after - 1]
            if len(set(self._letters.ask("GetTextObject", self._index[after]))) == 1:  # and so is no formula
                spaces[after] = is_typed | (gaps > np.median(gaps) + 0.15)

    def _struck(self, areas: list[Box]) -> NDArray[np.bool_]:
        counts, centres = np.diff(self._starts, append=len(self._code)), (self._left + self._right) / 2
        struck = np.zeros(len(self._code), bool)
        for box in areas:
            middles = self._baselines - 0.3 * self._sizes
            is_level = np.repeat((box.top < middles) & (middles < box.bottom), counts)
            struck |= is_level & (box.left <= centres) & (centres <= box.right)
        for rule in (rule for rule in self._rules if rule.width > rule.height):
            heights = (self._baselines - rule.centre[1]) / self._sizes
            crossed = (heights > 0.14) & (heights < 0.5) & (rule.width > 0.2 * self._sizes)
            if crossed.any() and self._crosses_out(rule):
                struck |= np.repeat(crossed, counts) & (rule.left <= centres) & (centres <= rule.right)
        struck[self._angles != 0] = False
        return struck

    def _crosses_out(self, rule: Box) -> bool:
        """A chart's grid runs behind its labels too, but neither starts with them nor stays on them."""
        y = rule.centre[1]
        under = (self._top < y) & (y < self._bottom) & (self._right > rule.left) & (self._left < rule.right)
        covered = (self._right[under] - self._left[under]).sum()
        return bool(covered > 0.4 * rule.width or (np.abs(self._left[under] - rule.left) < 1).any())

    def pieces(self, struck_areas: list[Box]) -> list[Piece]:
        heights = (self._bottom - self._top)[self._starts]
        # A font that is drawn from pictures has a scale of its own.
        self._sizes = np.maximum(np.where(self._sizes < 0.25 * heights, heights, self._sizes), 1)
        starts, sizes, baselines = self._starts, self._sizes, self._baselines
        spaces, struck = self._spaces(), self._struck(struck_areas)
        if cuts := [*self._gaps_filled(), *np.flatnonzero(struck[1:] != struck[:-1]) + 1]:
            starts = np.union1d(starts, cuts)
            run = np.searchsorted(self._starts, starts, "right") - 1
            sizes, baselines = sizes[run], baselines[run]
        codes = np.empty(len(spaces) + spaces.sum(), "<u4")
        codes[:], places = 32, np.arange(len(spaces)) + np.cumsum(spaces)
        codes[places] = self._code
        whole, lasts = (
            codes.tobytes().decode("utf-32-le", "surrogatepass"),
            np.append(starts[1:], len(spaces)) - 1,
        )
        spans = zip(
            places[starts].tolist(),
            places[lasts].tolist(),
            self._letters.fonts(self._index[starts]),
            strict=True,
        )
        is_plain = self._letters.are_plain()
        texts = [
            whole[a : b + 1]
            if is_plain and not is_of_signs(font)
            else self._letters.legible(whole[a : b + 1], font)
            for a, b, font in spans
        ]
        lefts, rights = (
            np.minimum(self._left[starts], self._left[lasts]),
            np.maximum(self._right[starts], self._right[lasts]),
        )
        columns = (lefts, rights, baselines, sizes, spaces[starts], struck[starts], self._index[starts])
        pieces = list(map(Piece, texts, *(column.tolist() for column in columns)))
        for i in np.flatnonzero(self._angles[starts]).tolist():
            own, box = pieces[i], Box(*self._letters.edges[:, (starts[i] + lasts[i]) // 2].tolist())
            turned = Turned(int(self._stretches[starts[i]]), own)
            pieces[i] = Piece(
                own.text, box.left, box.right, box.centre[1] + 0.3 * own.size, own.size, turned=turned
            )
        return pieces


def _with_scripts(pieces: list[Piece]) -> list[Piece]:
    """With what is raised or lowered joined to its letter, so that it cannot be taken for another line's."""
    for one, other in pairwise(pieces):
        if one.size != other.size:
            _set_level(one, other)
    kept, level, start = pieces[:1], 0.0, pieces[0].right  # of the script that the last piece ends in
    for piece in pieces[1:]:
        host = kept[-1]
        rise = (host.baseline - piece.baseline) / host.size
        is_script = (
            piece.size < host.size
            and (0.2 < rise < 0.65 or -0.45 < rise < -0.08)
            and start - 0.35 * host.size < piece.left < host.right + 0.25 * host.size
            and piece.struck == host.struck
            and not (piece.turned or host.turned)
            and could_be_script(piece, host)
        )
        if is_script:
            if abs(rise - level) < 0.05:
                host.text += " " * (piece.left - host.right > 0.15 * host.size) + piece.text
            else:
                host.text += raised(piece.text) if rise > 0 else lowered(piece.text, host.text)
            host.right, level = max(host.right, piece.right), rise
        else:
            piece.spaced |= level > 0 and piece.text[0].isalnum()
            kept.append(piece)
            level, start = 0, piece.right
    return kept


def _set_level(one: Piece, other: Piece) -> None:
    """Puts a drop cap and the parts of a fraction on the line that they belong to."""
    gap, fall = other.left - one.right, one.baseline - other.baseline
    if not -0.3 * max(one.size, other.size) < gap < other.size:
        return
    if (
        len(one.text) == 1
        and one.text.isupper()
        and one.size > 1.8 * other.size
        and 0.4 * one.size < fall < one.size
    ):
        one.baseline, one.size, one.right = other.baseline, other.size, other.left
        other.spaced &= one.text in "AI"
    elif (
        _BELOW_THE_LINE.match(other.text)
        and one.text.isdigit()
        and one.size < 0.9 * other.size
        and -0.6 * other.size < fall < 0
    ):
        one.baseline, one.size, one.spaced = other.baseline, other.size, True  # 33 1/3 is no power.
    elif (
        one.text[-1] in "/⁄" and other.text.isdigit() and other.size < one.size and abs(fall) < 0.3 * one.size
    ):
        other.baseline, other.size = one.baseline, one.size
