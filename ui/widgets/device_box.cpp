#include "ui/widgets/device_box.hpp"

#include <QAbstractItemView>
#include <QStandardItemModel>

#include "core/runs/device_text.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {

DeviceBox::DeviceBox() {
  add_entry("Automatic", "auto",
            "The first GPU that passes a check against the CPU, or else the CPU.");
}

void DeviceBox::offer(const GpuModule& gpus, const DeviceInfo& cpu) {
  const std::string chosen = device();
  const QSignalBlocker quiet(this);
  while (count() > 1) removeItem(1);
  const auto add_device = [&](const DeviceInfo& info, const QString& kind) {
    add_entry(kind + ": " + to_qt(info.name + ". " + formats_text(info)), info.id,
              info.instruction_set + "; " + info.libraries);
  };
  const auto add_unavailable_reason = [&](const QString& subject,
                                          const std::string& unavailable_reason) {
    add_entry(subject + ": " + to_qt(unavailable_reason).section(". ", 0, 0), "",
              unavailable_reason);
    qobject_cast<QStandardItemModel*>(model())->item(count() - 1)->setEnabled(false);
  };
  for (std::size_t number = 0; number < gpus.offers.size(); ++number) {
    const auto& [info, unavailable_reason] = gpus.offers[number];
    const QString kind = gpus.offers.size() == 1 ? "GPU" : QString("GPU %1").arg(number);
    unavailable_reason.empty() ? add_device(info, kind)
                               : add_unavailable_reason(kind, unavailable_reason);
  }
  add_device(cpu, "CPU");
  if (gpus.offers.empty()) add_unavailable_reason("No GPU", gpus.unavailable_reason);
  set_device(chosen);
}

std::string DeviceBox::device() const {
  return currentData().toString().toStdString();
}

void DeviceBox::set_device(const std::string& device) {
  const std::string id = device == "cuda" ? "cuda:0" : device;
  if (findData(to_qt(id)) < 0) add_entry(to_qt(id), id, "This device has not been found.");
  setCurrentIndex(findData(to_qt(id)));
}

void DeviceBox::showPopup() {
  view()->setMinimumWidth(view()->sizeHintForColumn(0) + 4 * fontMetrics().averageCharWidth());
  QComboBox::showPopup();
}

void DeviceBox::add_entry(const QString& text, const std::string& device,
                          const std::string& tooltip) {
  addItem(text, to_qt(device));
  setItemData(count() - 1, as_tooltip(to_qt(tooltip)), Qt::ToolTipRole);
}

}  // namespace mantissa::ui
