// The figures that an experiment keeps. A title, a caption and ranges belong to the view that they
// were made for, so a chart may have several.
#pragma once

#include "ui/charts/figure_options.hpp"

namespace mantissa::ui {

/// It becomes the latest of its charts. One of another view stays, if it has texts or ranges.
void keep_figure(SavedView& view, const OptionTexts& figure);

/// Without what only dresses the charts, such as their size and their title.
OptionTexts content_of(OptionTexts figure);

/// Without the runs that have gone since it was saved.
OptionTexts for_present_runs(OptionTexts saved, const RunSet& runs);

/// Adds what was saved for this very view, or else the size of the chart's latest figure.
OptionTexts dressed_as_saved(OptionTexts shown, const SavedView& view);

/// Lays them over the latest figure of their charts whose view they do not change, if there is one.
/// Throws `InputError`.
OptionTexts over_saved_figure(OptionTexts given, const RunSet& runs);

}  // namespace mantissa::ui
