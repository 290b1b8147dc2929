#include "ui/setup/slurm_dialog.hpp"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QLabel>
#include <QLineEdit>
#include <QSpinBox>

#include "core/experiments/sweep.hpp"
#include "ui/controls/form.hpp"
#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {

SlurmDialog::SlurmDialog(const SlurmOptions& options, QWidget* parent)
    : QDialog(parent), shards_(new QSpinBox) {
  setWindowTitle("Submit sweeps to Slurm");
  setObjectName("slurm_dialog");
  QLabel* introduction = plain_label("slurm_introduction", this);
  introduction->setText(
      "The sweep is submitted as a job array on the chosen machine, which must be the cluster's "
      "login node. An empty field takes the cluster's default.");
  auto* form = new Form;
  shards_->setRange(0, Sweep::max_cells);
  shards_->setSpecialValueText("none: do not use Slurm");
  shards_->setValue(
      options.shards > 0 ? static_cast<int>(std::min(options.shards, Sweep::max_cells)) : 4);
  form->add_row(
      {"shards", "&Shards", "The tasks of the job array. Each trains a share of the cells."},
      shards_);
  for (const SlurmField& field : slurm_fields) {
    auto* edit = new QLineEdit(to_qt(options.*field.member));
    edit->setPlaceholderText(QString("such as ") + field.example);
    form->add_row({field.key, field.label, QString(field.help) + "."}, edit);
  }
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  auto* column = new QVBoxLayout(this);
  column->addWidget(introduction);
  column->addWidget(form);
  column->addWidget(buttons);
  setMinimumWidth(26 * fontMetrics().height());
}

SlurmOptions SlurmDialog::options() const {
  SlurmOptions options{shards_->value()};
  for (const SlurmField& field : slurm_fields)
    options.*field.member = findChild<QLineEdit*>(field.key)->text().trimmed().toStdString();
  return options;
}

}  // namespace mantissa::ui
