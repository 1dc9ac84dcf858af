package proxy

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy/wire"
)

// A server sees one credential for all of a team's agents and cannot keep their
// tasks apart, so Toolgate remembers who started each.
const taskLife = 30 * 24 * time.Hour

// taskOwner returns the id of the agent that started a task, or "".
func (r *relay) taskOwner(ctx context.Context, taskID string) (string, error) {
	mark, err := r.store(ctx).Mark(models.TaskMark, models.Digest(r.server.ID, taskID))
	if errors.Is(err, models.ErrNotFound) {
		return "", nil
	}
	return mark.AgentID, err
}

// claimTask notes the task that a response hands to this agent.
func (r *relay) claimTask(ctx context.Context, reply *wire.Reply) {
	if taskID := reply.CreatedTask(); taskID != "" && len(r.message.Tasks) == 0 {
		mark := models.Mark{Kind: models.TaskMark, Name: models.Digest(r.server.ID, taskID), AgentID: r.agent.ID, ServerID: r.server.ID}
		r.putMark(ctx, taskLife, mark)
	}
}

func (r *relay) checkTasks(ctx context.Context) error {
	for _, taskID := range r.message.Tasks {
		owner, err := r.taskOwner(ctx, taskID)
		if err != nil {
			return err
		}
		if owner != r.agent.ID {
			return refuse(http.StatusOK, wire.CodeInvalidParams, "There is no task %.80q.", taskID)
		}
	}
	return nil
}

func (r *relay) filterTasks(ctx context.Context, result wire.Object) (wire.Object, error) {
	var own []wire.Value
	for _, task := range wire.FirstElements(result.Get("tasks"), wire.MaxWidth) {
		owner, err := r.taskOwner(ctx, wire.AsObject(task).Text("taskId"))
		if err != nil {
			return nil, err
		}
		if owner == r.agent.ID {
			own = append(own, task)
		}
	}
	return result.With("tasks", wire.Array(own...)), nil
}

// aboutForeignTask lets through news of a task with no owner yet, which can
// overtake the response that hands it out.
func (r *relay) aboutForeignTask(ctx context.Context, message *wire.Reply) (bool, error) {
	if !strings.HasPrefix(message.Method, "notifications/tasks") {
		return false, nil
	}
	owner, err := r.taskOwner(ctx, message.Params().Text("taskId"))
	return owner != "" && owner != r.agent.ID, err
}
