#include "ui/pages/table_page.hpp"

#include <QLabel>
#include <QScrollBar>
#include <QSortFilterProxyModel>
#include <QVBoxLayout>

#include "core/base/text.hpp"
#include "core/runs/run_table.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/controls/table_style.hpp"
#include "ui/pages/run_model.hpp"

namespace mantissa::ui {

TablePage::TablePage(RunModel& model)
    : model_(model), table_(new QTableView), notes_(muted_label("notes", Type::Small)) {
  auto* sorted = new QSortFilterProxyModel(this);
  sorted->setSourceModel(&model);
  sorted->setSortRole(RunModel::sort_role);
  table_->setObjectName("runs");
  table_->setAccessibleName("Table of runs");
  table_->setModel(sorted);
  table_->setEditTriggers(QAbstractItemView::NoEditTriggers);
  table_->setIconSize({12, 12});
  style_as_list(*table_);
  QHeaderView& header = *table_->horizontalHeader();
  header.setSortIndicator(-1, Qt::AscendingOrder);
  header.setSortIndicatorClearable(true);
  header.setResizeContentsPrecision(0);  // Only the rows in view are measured.
  table_->setSortingEnabled(true);
  model.share_selection(*table_);

  auto* sort = new QAction("&Sort by this column", table_);
  sort->setShortcut(Qt::Key_S);
  sort->setShortcutContext(Qt::WidgetShortcut);
  table_->addAction(sort);
  table_->setContextMenuPolicy(Qt::ActionsContextMenu);
  connect(sort, &QAction::triggered, this, [this, &header] {
    const int column = table_->currentIndex().column();
    const bool turns = header.sortIndicatorSection() == column &&
                       header.sortIndicatorOrder() == Qt::AscendingOrder;
    table_->sortByColumn(column, turns ? Qt::DescendingOrder : Qt::AscendingOrder);
  });

  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(wide_gap, usual_gap, wide_gap, usual_gap);
  column->addWidget(table_, 1);
  column->addWidget(notes_);
  connect(&model.state().session(), &Session::changed, this, &TablePage::refresh);
  connect(&model, &QAbstractItemModel::modelReset, this, [&header] {
    for (int section = 0; section < header.count(); ++section) header.resizeSection(section, 0);
  });
  connect(table_->verticalScrollBar(), &QScrollBar::valueChanged, this,
          [this] { widen_columns(*table_); });
  connect(
      sorted, &QAbstractItemModel::layoutChanged, this, [this] { widen_columns(*table_); },
      Qt::QueuedConnection);
}

void TablePage::showEvent(QShowEvent* /*event*/) {
  refresh();
}

void TablePage::refresh() {
  constexpr std::size_t max_notes = 5;
  if (!isVisible()) return;
  style_as_list(*table_);
  widen_columns(*table_);
  const RunSet& runs = model_.state().runs();
  std::vector<std::string> notes = table_notes(runs.records(), runs.comparisons());
  // Those on single runs come first, and Diagnose has them too.
  if (notes.size() > max_notes) {
    const auto others = std::ssize(notes) - static_cast<Index>(max_notes) + 1;
    notes.erase(notes.begin() + 1, notes.begin() + others);
    notes.insert(notes.begin() + 1,
                 counted(others - 1, "more note") + " on single runs: a report has them all.");
  }
  notes_->setText(to_qt(printable(join(notes, "\n"))));
}

}  // namespace mantissa::ui
