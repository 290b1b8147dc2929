#include "ui/window/table_form.hpp"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QGridLayout>
#include <QLabel>

#include "core/runs/run_table.hpp"
#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {
namespace {

QComboBox* twin_of(QComboBox& box) {
  auto* twin = new QComboBox;
  twin->setObjectName("grid_" + box.objectName());
  twin->setAccessibleName(box.accessibleName());
  twin->setModel(box.model());
  twin->setCurrentIndex(box.currentIndex());
  QObject::connect(twin, &QComboBox::currentIndexChanged, &box, &QComboBox::setCurrentIndex);
  QObject::connect(&box, &QComboBox::currentIndexChanged, twin, &QComboBox::setCurrentIndex);
  return twin;
}

}  // namespace

TableForm::TableForm(const RunSet& runs, QComboBox& measure, QComboBox& across)
    : rows_(new QComboBox),
      differences_(new QCheckBox("Points from FP32, in brackets")),
      booktabs_(new QCheckBox("LaTeX with booktabs rules")) {
  const TableRequest saved = TableRequest::from(runs.view().table);
  rows_->setObjectName("table_rows");
  rows_->setAccessibleName("Kind of table");
  rows_->addItems({"A row for each run", "The sweep's grid"});
  rows_->setToolTip("The grid has one measure, with a column for each value of one setting.");
  rows_->setCurrentIndex(saved.is_grid && runs.sweep ? 1 : 0);
  booktabs_->setObjectName("booktabs");
  booktabs_->setToolTip("The paper then needs \\usepackage{booktabs}.");
  booktabs_->setChecked(saved.uses_booktabs);
  QWidget* of_runs = make_columns(saved);
  auto* of_grid = new QWidget;
  auto* form = new QFormLayout(of_grid);
  form->setContentsMargins({});
  form->addRow("Measure", twin_of(measure));
  form->addRow("Across", twin_of(across));
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  for (QWidget* part : std::initializer_list<QWidget*>{rows_, of_runs, of_grid, booktabs_})
    column->addWidget(part);
  column->addStretch();
  rows_->setVisible(runs.sweep.has_value());
  const auto follow_kind = [=, this] {
    of_runs->setVisible(rows_->currentIndex() == 0);
    of_grid->setVisible(rows_->currentIndex() == 1);
  };
  follow_kind();
  connect(rows_, &QComboBox::currentIndexChanged, this, follow_kind);
  connect(rows_, &QComboBox::currentIndexChanged, this, &TableForm::edited);
  for (QCheckBox* box : findChildren<QCheckBox*>())
    connect(box, &QCheckBox::toggled, this, &TableForm::edited);
}

QWidget* TableForm::make_columns(const TableRequest& saved) {
  auto* boxes = new QWidget;
  auto* grid = new QGridLayout(boxes);
  grid->setContentsMargins({});
  grid->addWidget(muted_label("", Type::Strong, "Columns"), 0, 0);
  const TextTable titles = table_to_paste({}, {});
  for (int place = 0; const TableColumn& column : table_columns()) {
    QCheckBox* box = columns_.emplace_back(new QCheckBox(to_qt(titles.front()[place])));
    box->setObjectName("column_" + to_qt(column.key));
    box->setToolTip(as_tooltip(to_qt(column.explanation)));
    box->setChecked(saved.columns.empty() ||
                    to_qt(saved.columns).split(',').contains(to_qt(column.key)));
    grid->addWidget(box, 1 + place / 2, place % 2);
    ++place;
  }
  columns_.front()->setChecked(true);
  columns_.front()->setEnabled(false);
  differences_->setObjectName("differences");
  differences_->setToolTip(
      "After each accuracy. Over seeds, it is the mean of the paired differences.");
  differences_->setChecked(saved.has_differences);
  grid->addWidget(differences_, grid->rowCount(), 0, 1, 2);
  return boxes;
}

TableRequest TableForm::request() const {
  QStringList keys;
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (columns_[column]->isChecked()) keys << to_qt(table_columns()[column].key);
  }
  return {keys.size() == std::ssize(columns_) ? "" : keys.join(',').toStdString(),
          rows_->currentIndex() == 1, booktabs_->isChecked(), differences_->isChecked()};
}

}  // namespace mantissa::ui
