#include "ui/widgets/run_table_view.hpp"

#include <QAction>
#include <QClipboard>
#include <QDesktopServices>
#include <QEvent>
#include <QGuiApplication>
#include <QHeaderView>
#include <QLabel>
#include <QScrollBar>
#include <QStyle>
#include <QTableView>
#include <QUrl>
#include <QVBoxLayout>

#include "core/base/text.hpp"
#include "core/base/user_text.hpp"
#include "core/runs/run_table.hpp"
#include "core/runs/verdict.hpp"
#include "ui/charts/chart_spec.hpp"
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
      listed_ = session_.runs().listed();
      endResetModel();
    });
    connect(&session, &Session::changed, this, [this] {
      if (!listed_.empty())
        Q_EMIT dataChanged(index(0, 0), index(rowCount({}) - 1, columnCount({}) - 1));
    });
  }

  int rowCount(const QModelIndex& parent) const override {
    return parent.isValid() ? 0 : static_cast<int>(listed_.size());
  }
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
    if (!index.isValid() || listed_[index.row()] >= runs.size()) return {};
    const int run = listed_[index.row()];
    const TableColumn& column = table_columns()[index.column()];
    if (role == Qt::DisplayRole)
      return to_qt(one_line(column.text(runs[run], runs.comparisons()[run])));
    if (role == Qt::TextAlignmentRole) return alignment(column);
    if (index.column() > 0) return {};
    const RunRecord* const record = &runs[run];
    switch (role) {
      case Qt::DecorationRole: return Theme::of(view_->palette()).run(runs.colour(run));
      case Qt::CheckStateRole: return runs.is_hidden(run) ? Qt::Unchecked : Qt::Checked;
      case Qt::ToolTipRole:
        return as_tooltip(to_qt(runs.comparisons()[run].seeds_label + "\n" +
                                caption_for(runs.comparisons()[run].seeds) + "\n" +
                                record->folder.string()));
      default: return {};
    }
  }

  Qt::ItemFlags flags(const QModelIndex& index) const override {
    return QAbstractTableModel::flags(index).setFlag(Qt::ItemIsUserCheckable, index.column() == 0);
  }

  bool setData(const QModelIndex& index, const QVariant& value, int role) override {
    if (role != Qt::CheckStateRole) return false;
    session_.set_hidden(listed_[index.row()], value.toInt() == Qt::Unchecked);
    return true;
  }

 private:
  static int alignment(const TableColumn& column) {
    return static_cast<int>((column.is_figure ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
  }

  Session& session_;
  QWidget* view_;
  std::vector<int> listed_;  ///< The run of each row.
};

/// In no more than `most` lines, of which the last may say where the rest are.
QString first_notes(std::vector<std::string> notes, std::size_t most, const std::string& rest) {
  if (notes.size() > most) {
    notes[most - 1] = std::to_string(notes.size() - most + 1) + " more notes: " + rest + ".";
    notes.resize(most);
  }
  return to_qt(printable(join(notes, "\n")));
}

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
  // Columns are fitted to their content, which would undo a drag.
  table_->horizontalHeader()->setSectionResizeMode(QHeaderView::Fixed);
  table_->horizontalHeader()->setSectionResizeMode(0, QHeaderView::Stretch);
  // Only the rows near those in view are measured.
  table_->horizontalHeader()->setResizeContentsPrecision(30);
  connect(table_->verticalScrollBar(), &QScrollBar::valueChanged, this, &RunTableView::fit_columns);
  add_actions();

  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addWidget(table_);
  layout->addWidget(notes_);
  connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
          [this] { Q_EMIT run_selected(current_run()); });
  connect(&session, &Session::rearranged, this, &RunTableView::start_afresh);
  connect(&session, &Session::changed, this, &RunTableView::refresh);
  start_afresh();
  refresh();
}

int RunTableView::current_run() const {
  const QModelIndex current = table_->currentIndex();
  return current.isValid() ? session_.runs().listed().at(current.row()) : no_run;
}

void RunTableView::changeEvent(QEvent* event) {
  QWidget::changeEvent(event);
  // Its own children have the new font only later.
  if (event->type() != QEvent::FontChange) return;
  QTimer::singleShot(0, this, [this] {
    style_as_list(*table_);
    start_afresh();
    refresh();
  });
}

void RunTableView::add_actions() {
  for (const auto& [name, write] :
       {std::pair("Markdown", &to_markdown), {"LaTeX", &to_latex}, {"CSV", &to_csv}}) {
    auto* copy = new QAction(QString("Copy the table as ") + name, table_);
    copy->setObjectName(QString("copy_") + QString(name).toLower());
    connect(copy, &QAction::triggered, this, [this, as_text = write] {
      const RunSet& runs = session_.runs();
      QGuiApplication::clipboard()->setText(
          to_qt(as_text(table_to_paste(runs.records(), runs.comparisons()))));
    });
    copy_actions_.push_back(copy);
  }
  auto* remove = new QAction("Remove from the charts", table_);
  remove->setShortcut(QKeySequence::Delete);
  remove->setShortcutContext(Qt::WidgetShortcut);
  connect(remove, &QAction::triggered, this, [this] {
    if (current_run() != no_run) session_.remove(current_run());
  });
  connect(&session_, &Session::activity_changed, remove,
          [=, this] { remove->setEnabled(session_.activity() == Activity::Idle); });
  auto* show = new QAction("Show its folder", table_);
  connect(show, &QAction::triggered, this, [this] {
    if (current_run() == no_run) return;
    const RunRecord& run = session_.runs()[current_run()];
    // By its bytes, which need not be UTF-8.
    const QByteArray path = QByteArray::fromStdString(run.folder.string());
    QDesktopServices::openUrl(QUrl::fromEncoded("file://" + path.toPercentEncoding("/")));
  });
  table_->addActions({remove, show});
  table_->addActions(copy_actions_);
  table_->setContextMenuPolicy(Qt::ActionsContextMenu);
}

void RunTableView::start_afresh() {
  show_rows(*table_, std::clamp(table_->model()->rowCount(), 3,
                                std::clamp(window()->height() / 7 / fontMetrics().height(), 3, 8)));
  needed_widths_.assign(table_columns().size(), 0);
  fit_columns();
}

void RunTableView::resizeEvent(QResizeEvent* event) {
  QWidget::resizeEvent(event);
  fit_columns();
}

// The names come first: the gaps give way to them, and then the columns that can be spared.
void RunTableView::fit_columns() {
  constexpr int min_gap = 8;
  constexpr int default_gap = 18;
  const int count = table_->model()->columnCount();
  int spare = width() - 2 * table_->frameWidth() - style()->pixelMetric(QStyle::PM_ScrollBarExtent);
  for (int column = 0; column < count; ++column) {
    // Columns only widen, so that live metrics do not shake the table.
    int& needed = needed_widths_[column];
    needed = std::max({needed, table_->horizontalHeader()->sectionSizeHint(column),
                       static_cast<QAbstractItemView*>(table_)->sizeHintForColumn(column)});
    spare -= needed + min_gap;
  }
  for (int rank = 1; rank < count; ++rank) {
    const bool is_left_out = is_brief_ || spare < 0;
    for (int column = 1; column < count; ++column) {
      if (table_columns()[column].leaving_rank != rank) continue;
      table_->setColumnHidden(column, is_left_out);
      if (is_left_out) spare += needed_widths_[column] + min_gap;
    }
  }
  const int gap = std::clamp(min_gap + spare / count, min_gap, default_gap);
  for (int column = 1; column < count; ++column)
    table_->setColumnWidth(column, needed_widths_[column] + gap);
}

void RunTableView::refresh() {
  fit_columns();
  const RunSet& runs = session_.runs();
  std::vector<std::string> notes = table_notes(runs.records(), runs.comparisons());
  // Many runs' verdict would crowd out the charts. The Findings tab has it whole.
  if (const std::string verdict = verdict_on(runs.records(), runs.comparisons());
      !verdict.empty() && verdict.size() <= longest_verdict_paragraph && !runs.lesson &&
      !is_brief_) {
    notes.insert(notes.begin(), verdict);
  }
  notes_->setToolTip(as_tooltip(first_notes(notes, 20, "a report has them all")));
  notes_->setText(first_notes(notes, is_brief_ ? 2 : 3, "hover here to read them"));
  notes_->setVisible(!notes_->text().isEmpty());
}

}  // namespace mantissa::ui
