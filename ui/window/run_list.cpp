#include "ui/window/run_list.hpp"

#include <QAction>
#include <QColorDialog>
#include <QDesktopServices>
#include <QLineEdit>
#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <QStyledItemDelegate>
#include <QUrl>

#include "ui/charts/run_charts.hpp"
#include "ui/charts/symbols.hpp"
#include "ui/controls/flat_style.hpp"
#include "ui/controls/icons.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/pages/run_model.hpp"
#include "ui/pages/run_result.hpp"

namespace mantissa::ui {
namespace {

constexpr double swatch_ems = 2.3, eye_ems = 1.7;

/// A name may take several lines, since none is ever cut short.
class RunDelegate final : public QStyledItemDelegate {
 public:
  RunDelegate(const RunSet& runs, RunList& list)
      : QStyledItemDelegate(&list), runs_(runs), list_(list) {}

  QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& index) const override {
    const int run = index.data(RunModel::run_role).toInt();
    if (run == no_run) return {};
    const Theme theme;
    return {0, qRound(name_of(run, theme.ink()).height() + origin_of(run, theme).height()) +
                   em(1.1) + 2 * tight_gap};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
    const int run = index.data(RunModel::run_role).toInt();
    if (run == no_run) return;
    const Theme theme = Theme::of(option.palette);
    const bool is_hidden = runs_.is_hidden(run);
    const QRectF rect = option.rect;
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    if (option.state.testFlag(QStyle::State_Selected) ||
        option.state.testFlag(QStyle::State_HasFocus)) {
      paint_rounded(
          *painter, rect,
          option.state.testFlag(QStyle::State_Selected) ? theme.paper() : Qt::transparent,
          option.state.testFlag(QStyle::State_HasFocus) ? theme.accent() : theme.border());
    }
    LegendEntry entry = legend_entry(runs_, run, theme);
    if (is_hidden) entry.colour = theme.faded(entry.colour, 0.35);
    paint_swatch(*painter, entry,
                 {rect.left() + tight_gap, rect.top() + tight_gap + em(0.23), em(swatch_ems) - 9.0,
                  0.77 * em()},
                 theme);
    Label name = name_of(run, is_hidden ? theme.faded(theme.ink(), 0.5) : theme.ink());
    name.at(rect.topLeft() + QPointF(em(swatch_ems), tight_gap)).paint(*painter);
    Label origin = origin_of(run, theme);
    origin.at(name.rect().bottomLeft()).paint(*painter);
    Label::fitted(brief_result(runs_, run), scaled(list_.font(), 0.9),
                  is_troubled(runs_, run) ? theme.warning() : theme.muted_ink(),
                  {text_width() + em(eye_ems - 0.3), 1.2 * em()}, 0.6)
        .at(origin.rect().bottomLeft())
        .paint(*painter);
    line_icon(is_hidden ? "hidden" : "eye", QPalette::PlaceholderText)
        .paint(painter, list_.eye_rect(index).adjusted(4, 4, -4, -4));
    painter->restore();
  }

  // While runs train, Qt asks for this ten times a second, which would undo the user's typing.
  void setEditorData(QWidget* editor, const QModelIndex& index) const override {
    const auto& edit = dynamic_cast<const QLineEdit&>(*editor);
    if (edit.text().isEmpty() && !edit.isModified())
      QStyledItemDelegate::setEditorData(editor, index);
  }

  void updateEditorGeometry(QWidget* editor, const QStyleOptionViewItem& option,
                            const QModelIndex& /*index*/) const override {
    editor->setGeometry(QRect(option.rect.topLeft(), QSize(option.rect.width(), em(1.5))));
    editor->setAccessibleName("The run's name");
  }

 protected:
  // Only the eye and the keyboard show and hide a run.
  bool editorEvent(QEvent* event, QAbstractItemModel* model, const QStyleOptionViewItem& option,
                   const QModelIndex& index) override {
    return event->type() == QEvent::KeyPress &&
           QStyledItemDelegate::editorEvent(event, model, option, index);
  }

 private:
  /// With room for a scroll bar, so that one does not change the rows' heights.
  double text_width() const {
    return list_.width() - list_.verticalScrollBar()->sizeHint().width() -
           em(swatch_ems + eye_ems) + 2;
  }

  /// A name that is too long for a line breaks after the precision, before its settings.
  std::pair<QString, QString> parts_of(int run) const {
    const QString name = to_qt(runs_.comparisons()[run].seeds_label);
    const QString setting = to_qt(runs_.look(run).setting);
    if (!setting.isEmpty() && name.endsWith(", " + setting))
      return {name.chopped(setting.size() + 2), setting};
    if (!runs_.look(run).name.empty() || list_.fontMetrics().horizontalAdvance(name) < text_width())
      return {name, {}};
    return {name.section(", ", 0, 0), name.section(", ", 1)};
  }

  Label name_of(int run, const QColor& colour) const {
    return {parts_of(run).first, list_.font(), colour, text_width()};
  }

  /// Its settings, and the run that it was forked from.
  Label origin_of(int run, Theme theme) const {
    QStringList parts{parts_of(run).second, ""};
    for (const Change& change : runs_[run].changes) {
      if (change.from) parts.back() = to_qt(to_text(change));
    }
    parts.removeAll("");
    return {parts.join(", "), scaled(list_.font(), 0.9), theme.ink(),
            text_width() + em(eye_ems - 0.3)};
  }

  const RunSet& runs_;
  RunList& list_;
};

}  // namespace

RunList::RunList(RunModel& model, const QString& name) : model_(model) {
  Session& session = model.state().session();
  setObjectName(name);
  setAccessibleName("Runs. Space shows or hides one, and F2 renames it");
  setModel(&model);
  setItemDelegate(new RunDelegate(session.runs(), *this));
  setFrameShape(QFrame::NoFrame);
  viewport()->setAutoFillBackground(false);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setVerticalScrollMode(ScrollPerPixel);
  setLayoutMode(Batched);
  setResizeMode(Adjust);
  setEditTriggers(DoubleClicked);
  setContextMenuPolicy(Qt::ActionsContextMenu);
  model.share_selection(*this);
  connect(&model, &RunModel::renamed, this, [this] { scheduleDelayedItemsLayout(); });

  add_command("rename_run", "Re&name", Qt::Key_F2, [this](int /*run*/) { edit(currentIndex()); });
  add_command("recolour_run", "&Colour…", {}, [this](int run) { choose_colour(run); });
  add_command("hide_run", "Show or &hide", {},
              [&session](int run) { session.set_hidden(run, !session.runs().is_hidden(run)); });
  add_command("run_folder", "Open its &folder", {}, [&session](int run) {
    // By its bytes, which need not be UTF-8.
    const QByteArray path = QByteArray::fromStdString(session.runs()[run].folder.string());
    QDesktopServices::openUrl(QUrl::fromEncoded("file://" + path.toPercentEncoding("/")));
  });
  add_command("delete_run", "Move to the tr&ash", QKeySequence::Delete,
              [&session](int run) { session.move_to_trash(run); });
}

void RunList::add_command(const QString& name, const QString& text, const QKeySequence& shortcut,
                          const std::function<void(int run)>& act) {
  auto* action = new QAction(text, this);
  action->setObjectName(name);
  action->setShortcut(shortcut);
  action->setShortcutContext(Qt::WidgetShortcut);
  action->setEnabled(false);
  addAction(action);
  const auto follow = [=, this] { action->setEnabled(selectionModel()->hasSelection()); };
  connect(selectionModel(), &QItemSelectionModel::selectionChanged, action, follow);
  connect(&model_, &QAbstractItemModel::modelReset, action, follow);
  connect(action, &QAction::triggered, this, [=, this] {
    try {
      if (const int run = model_.data(currentIndex(), RunModel::run_role).toInt(); run != no_run)
        act(run);
    } catch (const std::exception& error) {
      show_problem(window(), to_qt(error.what()));
    }
  });
}

void RunList::choose_colour(int run) {
  auto* dialog = new QColorDialog(Theme{}.run(model_.state().runs().look(run)), window());
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  // Runs may come and go while it is open.
  connect(dialog, &QColorDialog::colorSelected, this,
          [this, row = QPersistentModelIndex(currentIndex())](const QColor& colour) {
            if (row.isValid())
              model_.state().session().recolour(row.data(RunModel::run_role).toInt(),
                                                colour.name().toStdString());
          });
  dialog->open();
}

QRect RunList::eye_rect(const QModelIndex& index) const {
  const QRect row = visualRect(index);
  return {row.right() - em(eye_ems), row.top(), em(eye_ems) + 1, em(eye_ems) + 1};
}

QSize RunList::minimumSizeHint() const {
  return {em(8), em(3.5)};
}

void RunList::mousePressEvent(QMouseEvent* event) {
  const QModelIndex index = indexAt(event->pos());
  if (!index.isValid() || event->button() != Qt::LeftButton ||
      !eye_rect(index).contains(event->pos())) {
    QListView::mousePressEvent(event);
    return;
  }
  model_.setData(index, index.data(Qt::CheckStateRole) == Qt::Checked ? Qt::Unchecked : Qt::Checked,
                 Qt::CheckStateRole);
}

void RunList::mouseDoubleClickEvent(QMouseEvent* event) {
  const QModelIndex index = indexAt(event->pos());
  if (index.isValid() && eye_rect(index).contains(event->pos())) {
    mousePressEvent(event);
  } else if (index.isValid() && event->pos().x() < em(swatch_ems)) {
    choose_colour(index.data(RunModel::run_role).toInt());
  } else {
    QListView::mouseDoubleClickEvent(event);
  }
}

}  // namespace mantissa::ui
