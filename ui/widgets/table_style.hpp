// The look that the window's tables share.
#pragma once

#include <QHeaderView>
#include <QTableView>

namespace mantissa::ui {

inline void style_as_list(QTableView& table) {
  table.setSelectionBehavior(QAbstractItemView::SelectRows);
  table.setSelectionMode(QAbstractItemView::SingleSelection);
  table.setTabKeyNavigation(false);
  table.setShowGrid(false);
  table.setWordWrap(false);
  table.setAlternatingRowColors(true);
  table.verticalHeader()->hide();
  table.verticalHeader()->setMinimumSectionSize(1);
  table.verticalHeader()->setDefaultSectionSize(table.fontMetrics().height() + 7);
  table.horizontalHeader()->setHighlightSections(false);
}

/// Fixes its height.
inline void show_rows(QTableView& table, int rows) {
  table.setFixedHeight(table.horizontalHeader()->sizeHint().height() +
                       rows * table.verticalHeader()->defaultSectionSize() +
                       2 * table.frameWidth());
}

}  // namespace mantissa::ui
