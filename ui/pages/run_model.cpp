#include "ui/pages/run_model.hpp"

#include <QAbstractItemView>
#include <QAbstractProxyModel>
#include <QApplication>

#include "core/base/user_text.hpp"
#include "core/runs/run_table.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/pages/run_result.hpp"

namespace mantissa::ui {
namespace {

int alignment_of(const TableColumn& column) {
  return static_cast<int>((column.is_figure ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
}

}  // namespace

RunModel::RunModel(ViewState& state) : state_(state) {
  connect(&state.session(), &Session::rearranged, this, &RunModel::follow_runs);
  connect(&state.session(), &Session::changed, this, &RunModel::follow_values);
}

void RunModel::share_selection(QAbstractItemView& view) const {
  connect(view.selectionModel(), &QItemSelectionModel::selectionChanged, &view, [this, &view] {
    const QModelIndexList chosen = view.selectionModel()->selectedIndexes();
    const int run = chosen.empty() ? no_run : chosen.front().data(run_role).toInt();
    if (!chosen.empty() && state_.selected_first_seed() != run) state_.select(run);
  });
  const auto follow = [this, &view] {
    const int run = state_.selected_first_seed();
    const auto row = std::ranges::find(listed_, run);
    const QModelIndex own =
        row == listed_.end() ? QModelIndex() : index(static_cast<int>(row - listed_.begin()), 0);
    const auto* proxy = qobject_cast<const QAbstractProxyModel*>(view.model());
    const QModelIndex shown = proxy != nullptr ? proxy->mapFromSource(own) : own;
    if (!shown.isValid() || !view.selectionModel()->isSelected(shown)) view.setCurrentIndex(shown);
  };
  // Later, when the rows are those of the runs again.
  connect(&state_, &ViewState::selection_changed, &view, follow, Qt::QueuedConnection);
  connect(this, &QAbstractItemModel::modelReset, &view, follow, Qt::QueuedConnection);
}

// While a sweep adds runs, a reset would lose the place that the user has scrolled to.
void RunModel::follow_runs() {
  std::vector<int> listed = state_.runs().listed();
  std::vector<std::string> folders;
  folders.reserve(listed.size());
  for (const int run : listed) folders.push_back(state_.runs()[run].folder);
  const bool has_grown = !listed_.empty() && folders.size() >= folders_.size() &&
                         std::equal(folders_.begin(), folders_.end(), folders.begin());
  const bool inserts = has_grown && folders.size() > folders_.size();
  if (inserts) beginInsertRows({}, rowCount(), static_cast<int>(listed.size()) - 1);
  if (!has_grown) beginResetModel();
  listed_ = std::move(listed);
  folders_ = std::move(folders);
  if (inserts) endInsertRows();
  if (!has_grown) endResetModel();
}

void RunModel::follow_values() {
  // A live change can part a run from its other seeds.
  if (state_.runs().listed() != listed_) follow_runs();
  if (listed_.empty()) return;
  Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
  bool is_renamed = false;
  const std::size_t known = std::min(names_.size(), listed_.size());
  names_.resize(listed_.size());
  for (std::size_t row = 0; row < listed_.size(); ++row) {
    const std::string& name = state_.runs().comparisons()[listed_[row]].seeds_label;
    is_renamed = is_renamed || (row < known && names_[row] != name);
    names_[row] = name;
  }
  if (is_renamed) Q_EMIT renamed();
}

int RunModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(listed_.size());
}

int RunModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(table_columns().size());
}

QVariant RunModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal) return {};
  const TableColumn& column = table_columns()[section];
  const RunSet& runs = state_.runs();
  switch (role) {
    case Qt::DisplayRole:
      if (column.key == "speed" && runs.size() > 0 && examples_noun(runs[0].settings) != "images")
        return "Examples/s";
      return to_qt(column.title);
    case Qt::ToolTipRole: return as_tooltip(to_qt(column.explanation));
    case Qt::TextAlignmentRole: return alignment_of(column);
    default: return {};
  }
}

QVariant RunModel::data(const QModelIndex& index, int role) const {
  const RunSet& runs = state_.runs();
  if (!index.isValid() || listed_[index.row()] >= runs.size())
    return role == run_role ? no_run : QVariant();
  const int run = listed_[index.row()];
  const TableColumn& column = table_columns()[index.column()];
  if (role == run_role) return run;
  if (role == sort_role && column.value != nullptr) {
    const double value = column.value(runs[run], runs.comparisons()[run]);
    return std::isnan(value) ? -std::numeric_limits<double>::max() : value;
  }
  if (role == Qt::DisplayRole || role == sort_role)
    return to_qt(one_line(column.text(runs[run], runs.comparisons()[run])));
  if (role == Qt::TextAlignmentRole) return alignment_of(column);
  return index.column() == 0 ? name_data(run, role) : QVariant();
}

QVariant RunModel::name_data(int run, int role) const {
  const RunSet& runs = state_.runs();
  const RunComparison& comparison = runs.comparisons()[run];
  switch (role) {
    case Qt::EditRole:
      if (!runs.look(run).name.empty()) return to_qt(runs.look(run).name);
      return to_qt(runs.sweep ? runs[run].recipe.title : comparison.seeds_label);
    case Qt::DecorationRole: return Theme::of(QApplication::palette()).run(runs.look(run));
    case Qt::CheckStateRole: return runs.is_hidden(run) ? Qt::Unchecked : Qt::Checked;
    case Qt::AccessibleDescriptionRole: return brief_result(runs, run);
    case Qt::ToolTipRole:
      return as_tooltip(to_qt(comparison.seeds_label + "\n" + caption_for(comparison.seeds) + "\n" +
                              runs[run].folder.string()));
    default: return {};
  }
}

Qt::ItemFlags RunModel::flags(const QModelIndex& index) const {
  const Qt::ItemFlags own =
      index.column() == 0 ? Qt::ItemIsUserCheckable | Qt::ItemIsEditable : Qt::ItemFlags();
  return QAbstractTableModel::flags(index) | own;
}

bool RunModel::setData(const QModelIndex& index, const QVariant& value, int role) {
  const int run = data(index, run_role).toInt();
  if (run == no_run) return false;
  if (role == Qt::CheckStateRole) state_.session().set_hidden(run, value.toInt() == Qt::Unchecked);
  if (role == Qt::EditRole && value != name_data(run, role))
    state_.session().rename(run, value.toString().left(RunSet::max_name_length).toStdString());
  return role == Qt::CheckStateRole || role == Qt::EditRole;
}

}  // namespace mantissa::ui
