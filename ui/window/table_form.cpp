#include "ui/window/table_form.hpp"

#include <QCheckBox>
#include <QComboBox>
#include <QGridLayout>
#include <QLabel>

#include "core/runs/run_table.hpp"
#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {

TableForm::TableForm(const RunSet& runs)
    : rows_(new QComboBox), booktabs_(new QCheckBox("LaTeX with booktabs rules")) {
  const TableRequest saved = TableRequest::from(runs.view().table);
  rows_->setObjectName("table_rows");
  rows_->setAccessibleName("Kind of table");
  rows_->addItems({"A row for each run", "The sweep's grid"});
  rows_->setToolTip("The grid has the measure and the setting across that the figure has.");
  rows_->setCurrentIndex(saved.is_grid && runs.sweep ? 1 : 0);
  booktabs_->setObjectName("booktabs");
  booktabs_->setToolTip("The paper then needs \\usepackage{booktabs}.");
  booktabs_->setChecked(saved.uses_booktabs);
  auto* boxes = new QWidget;
  auto* grid = new QGridLayout(boxes);
  grid->setContentsMargins({});
  const TextTable titles = table_to_paste({}, {});
  for (int place = 0; const TableColumn& column : table_columns()) {
    QCheckBox* box = columns_.emplace_back(new QCheckBox(to_qt(titles.front()[place])));
    box->setObjectName("column_" + to_qt(column.key));
    box->setToolTip(as_tooltip(to_qt(column.explanation)));
    box->setChecked(saved.columns.empty() ||
                    to_qt(saved.columns).split(',').contains(to_qt(column.key)));
    grid->addWidget(box, place / 2, place % 2);
    connect(box, &QCheckBox::toggled, this, &TableForm::edited);
    ++place;
  }
  columns_.front()->setChecked(true);
  columns_.front()->setEnabled(false);
  boxes->setEnabled(rows_->currentIndex() == 0);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  for (QWidget* part : std::initializer_list<QWidget*>{
           rows_, muted_label("", Type::Strong, "Columns"), boxes, booktabs_})
    column->addWidget(part);
  column->addStretch();
  rows_->setVisible(runs.sweep.has_value());
  connect(rows_, &QComboBox::currentIndexChanged, this, [=, this](int kind) {
    boxes->setEnabled(kind == 0);
    Q_EMIT edited();
  });
  connect(booktabs_, &QCheckBox::toggled, this, &TableForm::edited);
}

TableRequest TableForm::request() const {
  QStringList keys;
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    if (columns_[column]->isChecked()) keys << to_qt(table_columns()[column].key);
  }
  return {keys.size() == std::ssize(columns_) ? "" : keys.join(',').toStdString(),
          rows_->currentIndex() == 1, booktabs_->isChecked()};
}

}  // namespace mantissa::ui
