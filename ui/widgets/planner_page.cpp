#include "ui/widgets/planner_page.hpp"

#include <QBoxLayout>
#include <QDoubleSpinBox>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QStackedWidget>
#include <QTableWidget>

#include "core/base/text.hpp"
#include "core/planner/capacity_text.hpp"
#include "ui/charts/chart_view.hpp"
#include "ui/session/session.hpp"
#include "ui/widgets/gpu_box.hpp"
#include "ui/widgets/plain_text.hpp"
#include "ui/widgets/table_style.hpp"

namespace mantissa::ui {
namespace {

constexpr int memory_size_item = 1;

QTableWidget* make_table(const QString& name, const QString& title) {
  auto* table = new QTableWidget;
  table->setObjectName(name);
  table->setAccessibleName(title);
  style_as_list(*table);
  table->setEditTriggers(QAbstractItemView::NoEditTriggers);
  return table;
}

void fill(QTableWidget& table, const TextTable& rows) {
  table.clear();
  table.setRowCount(static_cast<int>(rows.size()) - 1);
  table.setColumnCount(static_cast<int>(rows.front().size()));
  for (int row = -1; row < table.rowCount(); ++row) {
    for (int column = 0; column < table.columnCount(); ++column) {
      auto* item = new QTableWidgetItem(to_qt(rows[row + 1][column]));
      item->setData(
          Qt::TextAlignmentRole,
          static_cast<int>((column == 0 ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter));
      row < 0 ? table.setHorizontalHeaderItem(column, item) : table.setItem(row, column, item);
    }
  }
  for (int column = 1; column < table.columnCount(); ++column) {
    table.resizeColumnToContents(column);
    table.setColumnWidth(column, table.columnWidth(column) + 16);
  }
  table.horizontalHeader()->setSectionResizeMode(0, QHeaderView::Stretch);
}

}  // namespace

PlannerPage::PlannerPage(Session& session, std::function<Experiment()> experiment)
    : ChartPage(session),
      experiment_(std::move(experiment)),
      where_(new GpuBox({"The chosen device", "A memory size"})),
      memory_(new QDoubleSpinBox),
      views_(new QStackedWidget),
      layers_(make_table("layers", "Layers")),
      capacity_(make_table("capacity", "What fits")),
      notes_(plain_label("plan_notes", this)) {
  views_->addWidget(make_pair("memory_by_batch", "batch_by_resolution"));
  views_->addWidget(make_pair("planned_memory", "step_parts"));
  views_->addWidget(layers_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 6, 0, 0);
  column->addLayout(make_controls());
  column->addWidget(views_, 1);
  column->addWidget(capacity_);
  column->addWidget(notes_);
  capacity_->hide();
  connect(&query_, &QueryRunner::answered, this, [this](const Answer& answer) {
    if (answer.plan) show_plan(*answer.plan);
  });
  connect(&query_, &QueryRunner::failed, this, &PlannerPage::show_refusal);
}

QLayout* PlannerPage::make_controls() {
  where_->setObjectName("plan_for");
  where_->setAccessibleName("Plan for");
  where_->setToolTip(
      as_tooltip("The device of the set-up panel, a memory of any size, or a GPU that you need "
                 "not own. A GPU gets a speed too."));
  memory_->setObjectName("plan_memory");
  memory_->setAccessibleName("Memory");
  memory_->setToolTip("A GPU that is sold as 11 GB has 11 GiB.");
  memory_->setRange(0.01, 1e5);
  memory_->setValue(11);
  memory_->setSuffix(" GiB");
  memory_->setKeyboardTracking(false);
  auto* row = new QHBoxLayout;
  row->addWidget(where_, 1);
  row->addWidget(memory_);
  framework_ = add_choice(*row, "framework", {"Memory in Mantissa", "Memory in PyTorch"},
                          "Mantissa's own is planned to the byte. Eager PyTorch's is estimated "
                          "from the tensors that autograd keeps. With a GPU, the table has both, "
                          "and this chooses the charts.");
  adam_impl_ = add_choice(
      *row, "adam_impl", {"Foreach Adam", "Fused Adam", "Single-tensor Adam"},
      "The form of PyTorch's optimizer. Foreach, its default on a GPU, needs a temporary copy of "
      "all the weights. Fused needs none, and single-tensor copies one tensor at a time.");
  layout_ = add_choice(
      *row, "layout", {"Speed in NCHW", "Speed in NHWC"},
      "PyTorch's default layout, or channels last, which tensor cores take without transposing.");
  QComboBox* view =
      add_choice(*row, "plan_view", {"What fits", "Memory and time, itemised", "Layers"},
                 "Charts of capacity, charts of one step, or each layer's shape, parameters, FLOPs "
                 "and bytes.");
  connect(view, &QComboBox::currentIndexChanged, views_, &QStackedWidget::setCurrentIndex);
  connect(where_, &GpuBox::chosen, this, &PlannerPage::replan);
  connect(memory_, &QDoubleSpinBox::valueChanged, this, &PlannerPage::replan);
  for (QComboBox* box : {framework_, adam_impl_, layout_})
    connect(box, &QComboBox::currentIndexChanged, this, &PlannerPage::replan);
  return row;
}

QWidget* PlannerPage::make_pair(ChartId left, ChartId right) {
  auto* pair = new QWidget;
  auto* row = new QHBoxLayout(pair);
  row->setContentsMargins(0, 0, 0, 0);
  for (const ChartId kind : {left, right}) row->addWidget(make_view(kind), 1);
  return pair;
}

void PlannerPage::showEvent(QShowEvent* event) {
  ChartPage::showEvent(event);
  replan();
}

void PlannerPage::ask(const std::string& gpu, PlannedFramework framework) {
  where_->set_name(gpu);
  framework_->setCurrentIndex(static_cast<int>(framework));
  replan();
}

void PlannerPage::replan() {
  if (!isVisible()) return;
  const bool has_size = where_->currentIndex() == memory_size_item;
  memory_->setVisible(has_size);
  const auto framework = static_cast<PlannedFramework>(framework_->currentIndex());
  layout_->setEnabled(!where_->name().empty());
  adam_impl_->setEnabled(layout_->isEnabled() || framework == PlannedFramework::PyTorch);
  try {
    Experiment experiment = experiment_();
    experiment.settings.gpu = where_->name();
    if (where_->currentIndex() > 0) experiment.settings.memory_limit = 0;
    has_tables_ = false;
    query_.ask({.kind = JobKind::Plan,
                .experiment = experiment,
                .plan = {.framework = framework,
                         .layout = static_cast<ImageLayout>(layout_->currentIndex()),
                         .memory = has_size ? static_cast<Index>(memory_->value() * (1 << 30)) : 0,
                         .adam_impl = static_cast<AdamImpl>(adam_impl_->currentIndex())}});
  } catch (const std::exception& error) {
    query_.cancel();
    show_refusal(to_qt(error.what()));
  }
}

void PlannerPage::show_plan(const CapacityPlan& plan) {
  session().set_plan(plan);
  reset_zoom();
  refresh();
  if (std::exchange(has_tables_, true)) return;  // They came before the curves.

  fill(*layers_, layer_table(plan));
  show_capacity(plan);

  constexpr std::size_t max_notes = 3;
  std::vector<std::string> notes = notes_on(plan);
  notes_->setToolTip(as_tooltip(to_qt(join(notes, "\n"))));
  if (notes.size() > max_notes) {
    notes.resize(max_notes);
    notes.back() = "Hover here for the notes on the other recipes.";
  }
  notes.push_back(caption_for(plan));
  notes_->setText(to_qt(join(notes, "\n")));
  show_as_error(*notes_, false);
}

void PlannerPage::show_capacity(const CapacityPlan& plan) {
  TextTable rows = capacity_table(plan);
  for (std::vector<std::string>& row : rows) row.emplace_back();
  fill(*capacity_, rows);
  const int last = capacity_->columnCount() - 1;
  std::vector<Index> batches;
  for (const RecipeCapacity& each : plan.recipes) {
    for (const Capacity& capacity : each.frameworks())
      batches.push_back(capacity.recommended_batch);
  }
  for (int row = 0; row < capacity_->rowCount(); ++row) {
    const Index batch = batches[row];
    if (batch == 0) continue;
    QPushButton* use =
        make_button("use_batch", "Use it",
                    "Set the batch to this one, or to all the examples if they are fewer.");
    connect(use, &QPushButton::clicked, this, [=, this] { Q_EMIT batch_requested(batch); });
    capacity_->setCellWidget(row, last, use);
    capacity_->setColumnWidth(last, use->sizeHint().width());
  }
  show_rows(*capacity_, std::min(6, capacity_->rowCount()));
  capacity_->show();
}

void PlannerPage::show_refusal(const QString& reason) {
  session().set_plan(std::nullopt);
  refresh();
  layers_->setRowCount(0);
  capacity_->hide();
  notes_->setText(reason);
  notes_->setToolTip({});
  show_as_error(*notes_, true);
}

}  // namespace mantissa::ui
