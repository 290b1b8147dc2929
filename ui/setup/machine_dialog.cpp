#include "ui/setup/machine_dialog.hpp"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>

#include "core/runs/device_text.hpp"
#include "ui/controls/form.hpp"
#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {

MachineDialog::MachineDialog(QWidget* parent)
    : QDialog(parent),
      host_(new QLineEdit),
      command_(new QLineEdit),
      outcome_(plain_label("machine_outcome", this)),
      test_(make_button("test_machine", "&Test the connection", "Logs in, and lists its GPUs.")),
      add_(make_button("add_machine", "&Add", "Train on it from now on.")) {
  setWindowTitle("Add a machine");
  setObjectName("machine_dialog");
  QLabel* introduction = plain_label("machine_introduction", this);
  introduction->setText(
      "Mantissa logs in with your own ssh, so your keys, ~/.ssh/config and jump hosts apply. It "
      "asks for no password, and stores no secret. The same version of mantissa-cli must be "
      "installed there.");
  host_->setPlaceholderText("gpu-box, or me@gpu.example.org");
  command_->setPlaceholderText("on the PATH there");
  auto* form = new Form;
  form->add_row({"remote", "&Host", "As you would give it to ssh."}, host_);
  form->add_row({"remote_command", "&mantissa-cli",
                 "Its path on that machine, such as ~/mantissa/build-cli/bin/mantissa-cli."},
                command_);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
  buttons->addButton(test_, QDialogButtonBox::ActionRole);
  buttons->addButton(add_, QDialogButtonBox::AcceptRole);
  outcome_->setAlignment(Qt::AlignTop);
  outcome_->setMinimumSize(32 * fontMetrics().height(), 7 * fontMetrics().lineSpacing());
  auto* column = new QVBoxLayout(this);
  column->addWidget(introduction);
  column->addWidget(form);
  column->addWidget(outcome_, 1);
  column->addWidget(buttons);

  for (QLineEdit* edit : {host_, command_}) {
    connect(edit, &QLineEdit::textChanged, this, [this] {
      query_.cancel();
      devices_.reset();
      report({}, false);
    });
  }
  connect(test_, &QPushButton::clicked, this, &MachineDialog::test);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  connect(buttons, &QDialogButtonBox::accepted, this, [this] {
    if (devices_) Q_EMIT added(machine(), *devices_);
    accept();
  });
  connect(&query_, &QueryRunner::answered, this, &MachineDialog::show_devices);
  connect(&query_, &QueryRunner::failed, this,
          [this](const QString& reason) { report(reason, true); });
  report({}, false);
}

remote::Machine MachineDialog::machine() const {
  return {host_->text().trimmed().toStdString(), command_->text().trimmed().toStdString()};
}

void MachineDialog::test() {
  JobRequest request{JobKind::Devices};
  machine().store(request.experiment.settings);
  devices_.reset();
  report("Connecting to " + host_->text().trimmed() + "…", false);
  query_.ask(request);
}

void MachineDialog::show_devices(const Answer& answer) {
  if (!answer.devices) return;
  const auto& [gpus, no_gpu_reason, cpu] = devices_.emplace(*answer.devices);
  std::string text = "Connected.";
  for (const auto& [info, reason] : gpus)
    text +=
        "\n" + (reason.empty() ? info.id + ": " + info.name + ". " + formats_text(info) : reason);
  text += "\nCPU: " + cpu.name + ".";
  if (gpus.empty())
    text += "\nNo GPU: " + no_gpu_reason +
            " On a cluster's login node, that is usual: send sweeps to Slurm.";
  report(to_qt(text), false);
}

void MachineDialog::report(const QString& text, bool is_error) {
  outcome_->setText(text);
  show_as_error(*outcome_, is_error);
  test_->setEnabled(machine().is_remote());
  add_->setEnabled(devices_.has_value());
  (devices_ ? add_ : test_)->setDefault(true);
  if (devices_) add_->setFocus();
  if (isVisible()) resize(width(), std::max(height(), layout()->totalHeightForWidth(width())));
}

}  // namespace mantissa::ui
