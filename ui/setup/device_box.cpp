#include "ui/setup/device_box.hpp"

#include <QAbstractItemView>
#include <QStandardItemModel>
#include <QStylePainter>

#include "core/runs/device_text.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/controls/preferences.hpp"
#include "ui/setup/machine_dialog.hpp"

namespace mantissa::ui {
namespace {

constexpr int host_role = Qt::UserRole + 1;

}  // namespace

DeviceBox::DeviceBox() : machines_(saved_machines()) {
  setMaxVisibleItems(20);
  list();
  connect(this, &QComboBox::currentIndexChanged, this, &DeviceBox::follow_choice);
  connect(&here_, &QueryRunner::answered, this, [this](const Answer& answer) {
    const DeviceList& found = devices_[""] = answer.devices.value_or(DeviceList{});
    list();
    if (found.has_usable_gpu()) Q_EMIT found_gpu();
  });
  // If it fails, the estimate says why.
  connect(&there_, &QueryRunner::answered, this, [this](const Answer& answer) {
    if (answer.devices) devices_[std::exchange(asked_host_, {})] = *answer.devices;
    list();
  });
  connect(&there_, &QueryRunner::failed, this, [this] { asked_host_.clear(); });
  here_.ask({JobKind::Devices});
}

void DeviceBox::load(const Settings& settings) {
  machine_ = Machine::in(settings);
  device_ = settings.device == "cuda" ? "cuda:0" : settings.device;
  if (const auto known = std::ranges::find(machines_, machine_.host, &Machine::host);
      known != machines_.end()) {
    if (!machine_.command.empty()) *known = machine_;
    machine_ = *known;
  } else if (machine_.is_remote()) {
    machines_.push_back(machine_);
  }
  list();
  Q_EMIT chosen();
}

void DeviceBox::store(Settings& settings) const {
  settings.device = device_;
  machine_.store(settings);
}

void DeviceBox::choose(const Machine& machine) {
  Settings settings;
  machine.store(settings);
  load(settings);
}

void DeviceBox::add_machine() {
  auto* dialog = new MachineDialog(window());
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  connect(dialog, &MachineDialog::added, this,
          [this](const Machine& machine, const DeviceList& devices) {
            std::erase_if(machines_,
                          [&](const Machine& other) { return other.host == machine.host; });
            devices_[machine.host] = devices;
            save_machine(machine);
            choose(machine);
          });
  dialog->open();
}

void DeviceBox::forget(const Machine& machine) {
  const std::string host = machine.host;
  forget_machine(host);
  devices_.erase(host);
  std::erase_if(machines_, [&](const Machine& other) { return other.host == host; });
  machine_.host == host ? choose({}) : list();
}

void DeviceBox::follow_choice() {
  if (currentIndex() == count() - 1) {
    list();
    add_machine();
    return;
  }
  const auto known =
      std::ranges::find(machines_, currentData(host_role).toString().toStdString(), &Machine::host);
  machine_ = known == machines_.end() ? Machine{} : *known;
  device_ = currentData().toString().toStdString();
  Q_EMIT chosen();
}

void DeviceBox::look_for_devices() {
  if (!machine_.is_remote() || devices_.contains(machine_.host) || asked_host_ == machine_.host)
    return;
  asked_host_ = machine_.host;
  JobRequest request{JobKind::Devices};
  machine_.store(request.experiment.settings);
  there_.ask(request);
}

void DeviceBox::list() {
  const QSignalBlocker quiet(this);
  clear();
  list_devices("");
  for (const Machine& machine : machines_) {
    insertSeparator(count());
    list_devices(machine.host);
  }
  insertSeparator(count());
  addItem("Add a machine…");
  for (int item = 0; item < count(); ++item) {
    if (itemData(item) == to_qt(device_) && itemData(item, host_role) == to_qt(machine_.host))
      setCurrentIndex(item);
  }
}

void DeviceBox::list_devices(const std::string& host) {
  add_entry(host, "Automatic", "auto",
            "The first GPU that passes a check against the CPU, or else the CPU.");
  bool has_choice = host != machine_.host || device_ == "auto";
  const auto add_device = [&](const DeviceInfo& info, const QString& kind) {
    add_entry(host, kind + ": " + to_qt(info.name + ". " + formats_text(info)), info.id,
              info.instruction_set + "; " + info.libraries);
    has_choice = has_choice || info.id == device_;
  };
  const auto add_unavailable = [&](const QString& subject, const std::string& reason) {
    add_entry(host, subject + ": " + to_qt(reason).section(". ", 0, 0), "", reason);
    qobject_cast<QStandardItemModel*>(model())->item(count() - 1)->setEnabled(false);
  };
  if (const auto found = devices_.find(host); found != devices_.end()) {
    const auto& [gpus, no_gpu_reason, cpu] = found->second;
    for (std::size_t number = 0; number < gpus.size(); ++number) {
      const auto& [info, reason] = gpus[number];
      const QString kind = gpus.size() == 1 ? "GPU" : QString("GPU %1").arg(number);
      reason.empty() ? add_device(info, kind) : add_unavailable(kind, reason);
    }
    add_device(cpu, "CPU");
    if (gpus.empty()) add_unavailable("No GPU", no_gpu_reason);
  }
  if (!has_choice) add_entry(host, to_qt(device_), device_, "This device has not been found.");
}

QString DeviceBox::short_name() const {
  const auto found = devices_.find(machine_.host);
  QString name = currentText().section(": ", 0, 0);
  if (device_ != "auto" || found == devices_.end()) return name;
  return name.replace("Automatic",
                      found->second.has_usable_gpu() ? "GPU (automatic)" : "CPU (automatic)");
}

void DeviceBox::paintEvent(QPaintEvent* /*event*/) {
  QStylePainter painter(this);
  QStyleOptionComboBox option;
  initStyleOption(&option);
  option.currentText = short_name();
  painter.drawComplexControl(QStyle::CC_ComboBox, option);
  painter.drawControl(QStyle::CE_ComboBoxLabel, option);
}

void DeviceBox::showPopup() {
  view()->setMinimumWidth(view()->sizeHintForColumn(0) + 4 * fontMetrics().averageCharWidth());
  QComboBox::showPopup();
}

void DeviceBox::add_entry(const std::string& host, const QString& text, const std::string& device,
                          const std::string& tooltip) {
  addItem(host.empty() ? text : to_qt(host) + " · " + text, to_qt(device));
  setItemData(count() - 1, to_qt(host), host_role);
  setItemData(count() - 1, as_tooltip(to_qt(tooltip)), Qt::ToolTipRole);
}

}  // namespace mantissa::ui
