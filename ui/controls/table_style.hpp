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
  table.setFrameShape(QFrame::NoFrame);
  table.setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
  table.setWordWrap(false);
  table.setAlternatingRowColors(true);
  table.verticalHeader()->hide();
  table.verticalHeader()->setMinimumSectionSize(1);
  table.verticalHeader()->setDefaultSectionSize(table.fontMetrics().height() + 10);
  table.horizontalHeader()->setHighlightSections(false);
}

/// To fit the rows in view. Columns never narrow, so that live metrics do not shake the table.
inline void widen_columns(QTableView& table) {
  QHeaderView& header = *table.horizontalHeader();
  for (int column = 0; column < header.count(); ++column) {
    const int needed =
        std::max(header.sectionSizeHint(column),
                 static_cast<QAbstractItemView&>(table).sizeHintForColumn(column) + 12);
    if (needed > header.sectionSize(column)) header.resizeSection(column, needed);
  }
}

/// Fixes its height.
inline void show_rows(QTableView& table, int rows) {
  table.setFixedHeight(table.horizontalHeader()->sizeHint().height() +
                       rows * table.verticalHeader()->defaultSectionSize() +
                       2 * table.frameWidth());
}

}  // namespace mantissa::ui
