// The figures that an experiment keeps. A title, a caption and ranges belong to the view that they
// were made for, so a chart may have several.
#pragma once

#include "ui/charts/figure_options.hpp"

namespace mantissa::ui {

/// It becomes the latest of its charts. One of another view or preset stays, if it has texts,
/// ranges or a size.
void keep_figure(SavedView& view, const OptionTexts& figure);

std::string preset_of(const OptionTexts& figure);

/// Without what only dresses the charts, such as their size and their title.
OptionTexts content_of(OptionTexts figure);

/// Without the runs that have gone since it was saved.
OptionTexts for_present_runs(OptionTexts saved, const RunSet& runs);

/// The latest of this very view. One with the same preset comes first.
std::optional<OptionTexts> saved_figure(const OptionTexts& wanted, const SavedView& view);

/// Lays them over the latest figure of their charts whose view they do not change, if there is one.
/// Throws `InputError`.
OptionTexts over_saved_figure(OptionTexts given, const RunSet& runs);

}  // namespace mantissa::ui
