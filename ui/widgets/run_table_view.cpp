#include "ui/widgets/run_table_view.hpp"

#include <QAction>
#include <QDesktopServices>
#include <QHeaderView>
#include <QLabel>
#include <QTableView>
#include <QUrl>
#include <QVBoxLayout>

#include "core/analysis/run_table.hpp"
#include "core/analysis/verdict.hpp"
#include "core/base/text.hpp"
#include "ui/charts/theme.hpp"
#include "ui/session/session.hpp"
#include "ui/widgets/plain_text.hpp"
#include "ui/widgets/table_style.hpp"

namespace mantissa::ui {
namespace {

class RunTableModel final : public QAbstractTableModel {
 public:
  RunTableModel(Session& session, QWidget* view)
      : QAbstractTableModel(view), session_(session), view_(view) {
    connect(&session, &Session::rearranged, this, [this] {
      beginResetModel();
      rows_ = session_.runs().size();
      endResetModel();
    });
    connect(&session, &Session::changed, this, [this] {
      if (rows_ > 0) Q_EMIT dataChanged(index(0, 0), index(rows_ - 1, columnCount({}) - 1));
    });
  }

  int rowCount(const QModelIndex& parent) const override { return parent.isValid() ? 0 : rows_; }
  int columnCount(const QModelIndex& parent) const override {
    return parent.isValid() ? 0 : static_cast<int>(table_columns().size());
  }

  QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
    if (orientation != Qt::Horizontal) return {};
    const TableColumn& column = table_columns()[section];
    switch (role) {
      case Qt::DisplayRole: return to_qt(column.title);
      case Qt::ToolTipRole: return as_tooltip(to_qt(column.explanation));
      case Qt::TextAlignmentRole: return alignment(column);
      default: return {};
    }
  }

  QVariant data(const QModelIndex& index, int role) const override {
    const RunSet& runs = session_.runs();
    const int run = index.row();
    if (!index.isValid() || run >= runs.size()) return {};
    const TableColumn& column = table_columns()[index.column()];
    if (role == Qt::DisplayRole) return to_qt(column.text(runs[run], runs.standings()[run]));
    if (role == Qt::TextAlignmentRole) return alignment(column);
    if (index.column() > 0) return {};
    const RunRecord* const record = &runs[run];
    switch (role) {
      case Qt::DecorationRole: return Theme::of(view_->palette()).run(runs.colour(run));
      case Qt::CheckStateRole: return runs.is_hidden(run) ? Qt::Unchecked : Qt::Checked;
      case Qt::ToolTipRole:
        return as_tooltip(to_qt(runs.standings()[run].label + "\n" + caption_for({&record, 1}) +
                                "\n" + record->folder.string()));
      default: return {};
    }
  }

  Qt::ItemFlags flags(const QModelIndex& index) const override {
    return QAbstractTableModel::flags(index).setFlag(Qt::ItemIsUserCheckable, index.column() == 0);
  }

  bool setData(const QModelIndex& index, const QVariant& value, int role) override {
    if (role != Qt::CheckStateRole) return false;
    session_.set_hidden(index.row(), value.toInt() == Qt::Unchecked);
    return true;
  }

 private:
  static int alignment(const TableColumn& column) {
    return static_cast<int>((column.is_figure ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
  }

  Session& session_;
  QWidget* view_;
  int rows_ = 0;
};

}  // namespace

RunTableView::RunTableView(Session& session, QWidget* parent)
    : QWidget(parent),
      session_(session),
      table_(new QTableView),
      notes_(plain_label("notes", this)) {
  table_->setObjectName("runs");
  table_->setAccessibleName("Runs");
  table_->setModel(new RunTableModel(session, table_));
  style_as_list(*table_);
  table_->setIconSize({12, 12});
  table_->horizontalHeader()->setSectionResizeMode(0, QHeaderView::Stretch);
  add_actions();

  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addWidget(table_);
  layout->addWidget(notes_);
  connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
          [this](const QModelIndex& current) { Q_EMIT run_selected(current.row()); });
  connect(&session, &Session::rearranged, this, &RunTableView::start_afresh);
  connect(&session, &Session::changed, this, &RunTableView::refresh);
  start_afresh();
  refresh();
}

void RunTableView::add_actions() {
  auto* remove = new QAction("Remove from the charts", table_);
  remove->setShortcut(QKeySequence::Delete);
  remove->setShortcutContext(Qt::WidgetShortcut);
  connect(remove, &QAction::triggered, this, [this] {
    if (table_->currentIndex().isValid()) session_.remove(table_->currentIndex().row());
  });
  connect(&session_, &Session::activity_changed, remove,
          [=, this] { remove->setEnabled(session_.activity() == Activity::Idle); });
  auto* show = new QAction("Show its folder", table_);
  connect(show, &QAction::triggered, this, [this] {
    if (!table_->currentIndex().isValid()) return;
    const RunRecord& run = session_.runs()[table_->currentIndex().row()];
    QDesktopServices::openUrl(QUrl::fromLocalFile(to_qt(run.folder.string())));
  });
  table_->addActions({remove, show});
  table_->setContextMenuPolicy(Qt::ActionsContextMenu);
}

void RunTableView::start_afresh() {
  show_rows(*table_, std::clamp(session_.runs().size(), 3, window()->height() < 800 ? 6 : 8));
  for (int column = 1; column < table_->model()->columnCount(); ++column) {
    table_->setColumnWidth(column, table_->horizontalHeader()->sectionSizeHint(column) + 16);
  }
}

void RunTableView::refresh() {
  // Columns only widen, so that live figures do not shake the table.
  for (int column = 1; column < table_->model()->columnCount(); ++column) {
    const int needed = static_cast<QAbstractItemView*>(table_)->sizeHintForColumn(column) + 18;
    if (needed > table_->columnWidth(column)) table_->setColumnWidth(column, needed);
  }
  const RunSet& runs = session_.runs();
  std::vector<std::string> notes = table_notes(runs.records(), runs.standings());
  // Many runs' verdict would crowd out the charts. The Findings tab has it whole.
  if (const std::string verdict = verdict_on(runs.records(), runs.standings());
      !verdict.empty() && verdict.size() < 400) {
    notes.insert(notes.begin(), verdict);
  }
  notes_->setToolTip(as_tooltip(to_qt(join(notes, "\n"))));
  if (constexpr std::size_t most = 3; notes.size() > most) {
    notes[most - 1] =
        std::to_string(notes.size() - most + 1) + " more notes: hover here to read them.";
    notes.resize(most);
  }
  notes_->setText(to_qt(join(notes, "\n")));
  notes_->setVisible(!notes_->text().isEmpty());
}

}  // namespace mantissa::ui
