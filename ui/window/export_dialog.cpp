#include "ui/window/export_dialog.hpp"

#include <QClipboard>
#include <QComboBox>
#include <QFileDialog>
#include <QGuiApplication>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QScrollArea>
#include <QStackedWidget>
#include <QToolButton>
#include <QVBoxLayout>

#include "core/base/error.hpp"
#include "ui/charts/chart_sheet.hpp"
#include "ui/charts/saved_figures.hpp"
#include "ui/controls/flat_style.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/controls/preferences.hpp"
#include "ui/controls/segmented.hpp"
#include "ui/pages/run_model.hpp"
#include "ui/report/report.hpp"
#include "ui/window/figure_form.hpp"
#include "ui/window/run_list.hpp"
#include "ui/window/table_form.hpp"

namespace mantissa::ui {
namespace {

constexpr const char* first_figure_name = "mantissa-charts.png";

/// Where the last one went: a paper's figures tend to go to one place.
QString last_path(bool of_table) {
  QString path = preferences().value(of_table ? "table_path" : "figure_path").toString();
  if (!path.isEmpty() && QFileInfo(path).dir().exists()) return path;
  const QDir folder =
      of_table ? QFileInfo(preferences().value("figure_path").toString()).dir() : QDir::current();
  return (folder.exists() ? folder : QDir::current())
      .absoluteFilePath(of_table ? "mantissa-table.tex" : first_figure_name);
}

QString width_note(double inches) {
  return QString(R"(In \small type, it is an estimated %1 inches wide. %2)")
      .arg(inches, 0, 'f', 1)
      .arg(inches <= 3.3 ? "That fits one column of a paper."
           : inches <= 7 ? "In a paper with two columns, put it in a table*."
                         : "For a page, untick some columns or shorten the names.");
}

}  // namespace

ExportDialog::ExportDialog(RunModel& model, const ExportRequest& shown, Part part, QWidget* parent)
    : QDialog(parent),
      session_(model.state().session()),
      figure_(new FigureForm(session_.runs(), shown)),
      table_(new TableForm(session_.runs(), figure_->view("measure"), figure_->view("across"))),
      parts_(new Segmented),
      forms_(new QStackedWidget),
      picture_(new QLabel),
      text_(new QPlainTextEdit),
      format_(new QComboBox),
      path_(new QLineEdit),
      problem_(plain_label("problem", this)) {
  setWindowTitle("Export a figure or a table");
  picture_->setObjectName("preview");
  picture_->setAccessibleName("Preview");
  picture_->setAlignment(Qt::AlignCenter);
  picture_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  text_->setObjectName("table_text");
  text_->setAccessibleName("Preview of the table");
  text_->setReadOnly(true);
  text_->setLineWrapMode(QPlainTextEdit::NoWrap);
  text_->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
  auto* row = new QHBoxLayout;
  row->addLayout(make_controls(model));
  row->addWidget(picture_, 1);
  row->addWidget(text_, 1);
  auto* column = new QVBoxLayout(this);
  column->addLayout(row, 1);
  column->addWidget(problem_);
  problem_->setMinimumHeight(em(1.6));  // Or a message would cut into the preview.
  column->addLayout(make_file_row());
  column->addLayout(make_buttons());
  resize_dialog(*this, {em(88), em(46)});

  preview_timer_.setSingleShot(true);
  preview_timer_.setInterval(60);
  connect(&preview_timer_, &QTimer::timeout, this, &ExportDialog::preview);
  connect(figure_, &FigureForm::edited, this, [this] { has_edited_figure_ = true; });
  connect(table_, &TableForm::edited, this, [this] { has_edited_table_ = true; });
  connect(figure_, &FigureForm::edited, &preview_timer_, qOverload<>(&QTimer::start));
  connect(figure_, &FigureForm::about_to_switch, this, [this] { keep_choices(); });
  connect(figure_, &FigureForm::reopened, this, [this](const QString& file) {
    path_->setText(QFileInfo(path_->text()).dir().filePath(QFileInfo(file).fileName()));
  });
  connect(figure_, &FigureForm::switched, &preview_timer_, qOverload<>(&QTimer::start));
  connect(figure_, &FigureForm::paper_chosen, this, [this] {
    if (path_->isModified() || !path_->text().endsWith(first_figure_name)) return;
    format_->setCurrentIndex(format_->findData("pdf"));
    follow_format();
  });
  connect(table_, &TableForm::edited, &preview_timer_, qOverload<>(&QTimer::start));
  connect(&session_, &Session::changed, this, [this] {
    if (!preview_timer_.isActive() && session_.activity() == Activity::Idle) preview_timer_.start();
  });
  connect(this, &QDialog::finished, this, [this] { keep_choices(); });
  show_part(session_.runs().size() == 0 ? Part::Figure : part);
}

QLayout* ExportDialog::make_controls(RunModel& model) {
  parts_->add("part_figure", "Figure",
              "The chart, its size, its title, its caption and its ranges.");
  parts_->add("part_runs", "Names and colours",
              "How the figure and the table name and draw each run.");
  parts_->add("part_table", "Table", "The results as LaTeX, Markdown or CSV.");
  for (const int part : {1, 2}) parts_->button(part).setEnabled(session_.runs().size() > 0);
  connect(parts_, &Segmented::chosen, this,
          [this](int part) { show_part(static_cast<Part>(part)); });
  auto* runs = new QWidget;
  auto* list = new RunList(model, "figure_runs");
  auto* commands = new QHBoxLayout;
  for (QAction* action : list->actions().mid(0, 2)) {
    auto* button = new QToolButton;
    button->setDefaultAction(action);
    commands->addWidget(button);
  }
  commands->addStretch();
  auto* inside = new QVBoxLayout(runs);
  inside->setContentsMargins({});
  inside->addWidget(muted_label(
      "", Type::Small,
      session_.runs().sweep
          ? "Select a run. In a sweep, a name and a colour apply to its whole precision."
          : "Select a run to rename or recolour it. Its eye leaves it out."));
  inside->addLayout(commands);
  inside->addWidget(list, 1);
  connect(parts_, &Segmented::chosen, list, [list](int part) {
    if (static_cast<Part>(part) == Part::Runs && !list->selectionModel()->hasSelection())
      list->setCurrentIndex(list->model()->index(0, 0));
  });
  for (QWidget* form : std::initializer_list<QWidget*>{scrolling(figure_), runs, scrolling(table_)})
    forms_->addWidget(form);
  forms_->setFixedWidth(em(27));
  auto* column = new QVBoxLayout;
  column->addWidget(parts_);
  column->addWidget(forms_, 1);
  return column;
}

QLayout* ExportDialog::make_file_row() {
  format_->setObjectName("format");
  format_->setAccessibleName("Format");
  format_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  format_->setToolTip(
      "SVG and PDF stay sharp at any size. A figure's CSV holds every value, not a picture.");
  connect(format_, &QComboBox::activated, this, &ExportDialog::follow_format);
  path_->setObjectName("path");
  path_->setAccessibleName("File");
  connect(path_, &QLineEdit::textChanged, this, [this](const QString& path) {
    if (const int format = format_->findData(QFileInfo(path).suffix().toLower()); format >= 0)
      format_->setCurrentIndex(format);
    if (is_table()) preview_timer_.start();
  });
  QPushButton* browse = make_button("browse", "B&rowse…", "Choose the file.");
  browse->setAutoDefault(false);
  connect(browse, &QPushButton::clicked, this, [this] {
    const QString path = QFileDialog::getSaveFileName(
        this, windowTitle(), path_->text(),
        is_table() ? "Tables (*.tex *.md *.csv)" : "Charts (*.png *.svg *.pdf *.csv)", nullptr,
        QFileDialog::DontConfirmOverwrite);
    if (!path.isEmpty()) path_->setText(path);
  });
  auto* row = new QHBoxLayout;
  row->addWidget(format_);
  row->addWidget(path_, 1);
  row->addWidget(browse);
  return row;
}

QLayout* ExportDialog::make_buttons() {
  auto* row = new QHBoxLayout;
  const auto add = [&](const QString& name, const QString& text, const QString& tooltip,
                       const auto& act) {
    QPushButton* button = make_button(name, text, tooltip);
    button->setAutoDefault(false);
    connect(button, &QPushButton::clicked, this, act);
    row->addWidget(button);
    return button;
  };
  add("copy_command", "Copy the co&mmand", "The mantissa command that makes this file again.",
      &ExportDialog::copy_command)
      ->setEnabled(session_.runs().size() > 0);
  row->addStretch();
  add("close_export", "Close", "Your choices stay with the experiment.", &ExportDialog::reject);
  add("copy", "Copy to clip&board", "The picture, or the table's text.", &ExportDialog::copy);
  QPushButton* saving =
      add("save", "&Save", "Write the file. The editor stays open.", &ExportDialog::save);
  saving->setProperty(primary_property, true);
  return row;
}

void ExportDialog::show_part(Part part) {
  const bool was_table = is_table();
  parts_->set_current(static_cast<int>(part));
  forms_->setCurrentIndex(static_cast<int>(part));
  picture_->setVisible(!is_table());
  text_->setVisible(is_table());
  preview_timer_.start();
  if (format_->count() > 0 && was_table == is_table()) return;
  format_->clear();
  using Formats = std::vector<std::pair<const char*, const char*>>;
  for (const auto& [title, ending] :
       is_table() ? Formats{{"LaTeX", "tex"}, {"Markdown", "md"}, {"CSV", "csv"}}
                  : Formats{{"PNG picture", "png"},
                            {"SVG drawing", "svg"},
                            {"PDF page", "pdf"},
                            {"CSV data", "csv"}})
    format_->addItem(title, ending);
  path_->setText(last_path(is_table()));
}

bool ExportDialog::is_table() const {
  return forms_->currentIndex() == static_cast<int>(Part::Table);
}

std::string ExportDialog::suffix() const {
  return format_->currentData().toString().toStdString();
}

void ExportDialog::follow_format() {
  QString path = path_->text().trimmed();
  const QString ending = QFileInfo(path).suffix().toLower();
  if (format_->findData(ending) >= 0) path.chop(ending.size() + 1);
  path_->setText(path + "." + to_qt(suffix()));
}

void ExportDialog::resizeEvent(QResizeEvent* /*event*/) {
  preview_timer_.start();
}

void ExportDialog::preview() {
  const RunSet& runs = session_.runs();
  attempt([&] {
    if (is_table()) {
      text_->setPlainText(
          to_qt(table_text(runs, figure_->request().options, table_->request(), suffix())));
      if (suffix() == "tex")
        problem_->setText(
            width_note(table_inches(runs, figure_->request().options, table_->request())));
      return;
    }
    ChartSheet sheet(runs, figure_->request());
    QImage image(sheet.size()
                     .scaled(picture_->size() * devicePixelRatioF(), Qt::KeepAspectRatio)
                     .toSize()
                     .expandedTo({1, 1}),
                 QImage::Format_RGB32);
    sheet.paint(image, image.size());
    image.setDevicePixelRatio(devicePixelRatioF());
    picture_->setPixmap(QPixmap::fromImage(image));
    if (sheet.misses_its_values()) {
      problem_->setText("No value lies in the Y range. Widen it, or leave it empty.");
    } else if (sheet.plot_share() < ChartSheet::min_plot_share) {
      problem_->setText(
          QString(
              "The plot has only %1% of the height. Make the figure taller, or shorten its texts.")
              .arg(static_cast<int>(100 * sheet.plot_share())));
    }
  });
}

void ExportDialog::save() {
  figure_->finish_typing();
  if (QFileInfo(path_->text().trimmed()).fileName().isEmpty()) {
    attempt([] { throw InputError("The file has no name. Type one, or press Browse."); });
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
  if (preview_timer_.isActive()) preview();
  preview_timer_.stop();
  const bool is_saved = attempt([&] {
    const ExportRequest request = figure_->request();
    if (is_table()) {
      write_report(session_.runs(), request.options, path.toStdString(), table_->request());
    } else {
      export_file(session_.runs(), request, path.toStdString());
    }
  });
  if (!is_saved) return;
  (is_table() ? has_edited_table_ : has_edited_figure_) = true;
  keep_choices(is_table() ? "" : QFileInfo(path).fileName());
  preferences().setValue(is_table() ? "table_path" : "figure_path",
                         QFileInfo(path).absoluteFilePath());
  problem_->setText("Saved " + path);
  Q_EMIT exported("Exported " + QFileInfo(path).fileName());
}

void ExportDialog::copy() {
  figure_->finish_typing();
  attempt([&] {
    const ExportRequest request = figure_->request();
    if (is_table()) {
      QGuiApplication::clipboard()->setText(
          to_qt(table_text(session_.runs(), request.options, table_->request(), suffix())));
    } else {
      export_to_clipboard(session_.runs(), request);
    }
    problem_->setText("Copied to the clipboard.");
  });
}

void ExportDialog::copy_command() {
  figure_->finish_typing();
  // The command takes whatever it does not name from what is saved.
  (is_table() ? has_edited_table_ : has_edited_figure_) = true;
  keep_choices();
  attempt([&] {
    const RunSet& runs = session_.runs();
    const std::string file = QFileInfo(path_->text()).fileName().toStdString();
    QGuiApplication::clipboard()->setText(to_qt(
        is_table() ? command_line("report", table_options(), runs, file)
                   : command_line("export", options_of(figure_->request(), runs), runs, file)));
    problem_->setText(runs.is_from_one_folder()
                          ? "The command is on the clipboard."
                          : "The command is on the clipboard. It leaves out the runs that you "
                            "added from other folders.");
  });
}

OptionTexts ExportDialog::table_options() const {
  OptionTexts options = table_->request().saved();
  // A grid is of the figure's measure and setting.
  OptionTexts of_figure = options_of(figure_->request(), session_.runs());
  for (const char* key : {"measure", "across", "gpu", "hide"})
    options.insert(of_figure.extract(key));
  return options;
}

void ExportDialog::keep_choices(const QString& file) {
  const RunSet& runs = session_.runs();
  if (runs.size() == 0 || !(has_edited_figure_ || has_edited_table_)) return;
  std::optional<ExportRequest> request;
  attempt([&] { request = figure_->request(); });
  if (!request) return;
  session_.edit_view([&](SavedView& view) {
    if (has_edited_figure_) keep_figure(view, options_of(*request, runs));
    // Later edits may be meant for another figure, so this one must be there to go back to.
    if (!file.isEmpty()) view.exported[file.toStdString()] = options_of(*request, runs);
    if (has_edited_table_) view.table = table_options();
  });
  has_edited_figure_ = has_edited_table_ = false;
  if (!file.isEmpty()) figure_->list_saved(file);
}

bool ExportDialog::attempt(const std::function<void()>& work) {
  problem_->clear();
  show_as_error(*problem_, false);
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    problem_->setText(to_qt(error.what()));
    show_as_error(*problem_, true);
    return false;
  }
}

}  // namespace mantissa::ui
