#include "ui/widgets/export_dialog.hpp"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QPushButton>
#include <QSpinBox>

#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {
namespace {

constexpr QSize preview_size(720, 300);

/// Where the last export went: a report's charts tend to go to one place.
QString& last_path() {
  static QString path = QDir::current().filePath("mantissa-charts.png");
  return path;
}

}  // namespace

ExportDialog::ExportDialog(const RunSet& runs, ExportRequest request, QWidget* parent)
    : QDialog(parent),
      runs_(runs),
      shown_(std::move(request)),
      chart_(new QComboBox),
      format_(new QComboBox),
      preset_(new QComboBox),
      width_(new QSpinBox),
      height_(new QSpinBox),
      path_(new QLineEdit),
      preview_(new QLabel),
      problem_(plain_label("problem", this)) {
  setWindowTitle("Export charts");
  chart_->setObjectName("chart");
  chart_->addItem(shown_.charts.size() == 2 ? "Both" : "Loss, memory and speed");
  for (const Chart& chart : all_charts) chart_->addItem(to_qt(chart.title));
  chart_->setToolTip("Charts are exported with the view and the zoom that they have now.");
  chart_->setCurrentIndex(
      shown_.charts.size() == 1 ? static_cast<int>(shown_.charts.front().row()) + 1 : 0);
  format_->setObjectName("format");
  format_->setToolTip("SVG and PDF stay sharp at any size. CSV holds every value, not a picture.");
  format_->addItem("PNG picture", "png");
  format_->addItem("SVG drawing", "svg");
  format_->addItem("PDF page", "pdf");
  format_->addItem("CSV data", "csv");
  preset_->setObjectName("preset");
  preset_->addItems({"A page", "A paper's column (3.4 inches)", "A slide"});
  preset_->setToolTip(
      "Sets the size of type and lines, so that they are legible where the chart will stand.");
  connect(preset_, &QComboBox::currentIndexChanged, this, &ExportDialog::follow_chart);
  preview_->setFixedSize(preview_size);
  preview_->setAlignment(Qt::AlignCenter);
  show_as_error(*problem_, true);

  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Save | QDialogButtonBox::Cancel);
  QPushButton* copy = buttons->addButton("Copy to clip&board", QDialogButtonBox::ActionRole);
  copy->setObjectName("copy");
  buttons->button(QDialogButtonBox::Save)->setObjectName("save");
  auto* form = new QFormLayout(this);
  form->addRow(preview_);
  form->addRow("C&hart", chart_);
  form->addRow("&Format", format_);
  form->addRow("F&or", preset_);
  form->addRow("Size", make_size_row());
  form->addRow("File", make_file_row());
  form->addRow(problem_);
  form->addRow(buttons);

  connect(chart_, &QComboBox::currentIndexChanged, this, &ExportDialog::follow_chart);
  connect(format_, &QComboBox::activated, this, &ExportDialog::follow_format);
  connect(buttons, &QDialogButtonBox::accepted, this, &ExportDialog::save);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  connect(copy, &QPushButton::clicked, this, [this] {
    if (!attempt([&] { export_to_clipboard(runs_, this->request()); })) return;
    Q_EMIT exported("Copied to the clipboard.");
    accept();
  });
  path_->setText(last_path());
  follow_chart();
}

QLayout* ExportDialog::make_size_row() {
  auto* row = new QHBoxLayout;
  for (QSpinBox* side : {width_, height_}) {
    side->setObjectName(side == width_ ? "width" : "height");
    side->setAccessibleName(side->objectName());
    side->setRange(ExportRequest::min_side, ExportRequest::max_side);
    side->setSingleStep(100);
    side->setSuffix(" px");
    side->setKeyboardTracking(false);
    side->setToolTip("A PNG has this many pixels. An SVG or a PDF takes the same shape.");
    connect(side, &QSpinBox::valueChanged, this, &ExportDialog::preview);
    if (side == height_) row->addWidget(new QLabel("×"));
    row->addWidget(side);
  }
  row->addStretch();
  return row;
}

QLayout* ExportDialog::make_file_row() {
  path_->setObjectName("path");
  path_->setAccessibleName("File");
  connect(path_, &QLineEdit::textChanged, this, [this](const QString& path) {
    const int format = format_->findData(QFileInfo(path).suffix().toLower());
    if (format >= 0) format_->setCurrentIndex(format);
  });
  auto* browse = new QPushButton("B&rowse…");
  browse->setAutoDefault(false);
  connect(browse, &QPushButton::clicked, this, [this] {
    const QString path = QFileDialog::getSaveFileName(this, windowTitle(), path_->text(),
                                                      "Charts (*.png *.svg *.pdf *.csv)", nullptr,
                                                      QFileDialog::DontConfirmOverwrite);
    if (!path.isEmpty()) path_->setText(path);
  });
  auto* row = new QHBoxLayout;
  row->addWidget(path_);
  row->addWidget(browse);
  return row;
}

ExportRequest ExportDialog::request() const {
  ExportRequest request = shown_;
  if (request.charts.size() == 1) request.charts = ExportRequest{}.charts;
  if (chart_->currentIndex() > 0) request.charts = {ChartId::at(chart_->currentIndex() - 1)};
  request.preset = static_cast<ExportPreset>(preset_->currentIndex());
  request.size = {width_->value(), height_->value()};
  return request;
}

void ExportDialog::follow_chart() {
  const QSize size =
      ExportRequest{.charts = request().charts, .preset = request().preset}.size_or_default();
  const QSignalBlocker quiet_width(width_);
  const QSignalBlocker quiet_height(height_);
  width_->setValue(size.width());
  height_->setValue(size.height());
  preview();
}

void ExportDialog::follow_format() {
  QString path = path_->text().trimmed();
  const QString suffix = QFileInfo(path).suffix().toLower();
  if (format_->findData(suffix) >= 0) path.chop(suffix.size() + 1);
  path_->setText(path + "." + format_->currentData().toString());
}

void ExportDialog::preview() {
  ExportRequest small = request();
  small.size = small.size.scaled(preview_size * 2 * devicePixelRatio(), Qt::KeepAspectRatio);
  preview_->clear();
  attempt([&] {
    request().check_size();
    QImage image = export_image(runs_, small)
                       .scaled(small.size / 2, Qt::IgnoreAspectRatio, Qt::SmoothTransformation);
    image.setDevicePixelRatio(devicePixelRatio());
    preview_->setPixmap(QPixmap::fromImage(image));
  });
}

void ExportDialog::save() {
  if (QFileInfo(path_->text().trimmed()).fileName().isEmpty()) {
    problem_->setText("The file has no name. Type one, or press Browse.");
    return;
  }
  if (QFileInfo(path_->text()).suffix().isEmpty()) follow_format();
  const QString path = with_home(path_->text().trimmed());
  if (QFileInfo::exists(path)) {
    QMessageBox question(QMessageBox::Question, windowTitle(), path + " exists. Replace it?",
                         QMessageBox::Yes | QMessageBox::No, this);
    question.setTextFormat(Qt::PlainText);
    question.setDefaultButton(QMessageBox::No);
    if (question.exec() != QMessageBox::Yes) return;
  }
  if (!attempt([&] { export_file(runs_, request(), path.toStdString()); })) return;
  last_path() = path;
  Q_EMIT exported("Exported " + path);
  accept();
}

bool ExportDialog::attempt(const std::function<void()>& work) {
  // A shortcut can press a button while a size is still being typed.
  for (QSpinBox* side : {width_, height_}) side->interpretText();
  try {
    work();
    problem_->clear();
    return true;
  } catch (const std::exception& error) {
    problem_->setText(to_qt(error.what()));
    return false;
  }
}

}  // namespace mantissa::ui
